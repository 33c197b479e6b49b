"""One-seed trials of ideas for the training recipe, on dev data only."""
