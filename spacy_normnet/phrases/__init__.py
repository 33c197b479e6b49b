"""Finding names, values and nouns in parsed text."""
