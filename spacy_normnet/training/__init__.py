"""What `spacy train` is given: the corpus reader, the augmenter, the schedule."""
