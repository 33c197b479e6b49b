"""The `plm_prompt` and `plm_tuning` classifiers, and their training data."""
