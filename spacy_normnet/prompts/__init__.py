"""The paper's learners and its phrase substitution, without spaCy."""
