"""What lexnorm knows of words: word lists, and counts from the training data."""
