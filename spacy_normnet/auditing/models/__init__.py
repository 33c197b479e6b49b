"""Whether models lean on names, nouns and shortcuts."""
