"""The optional sequence-to-sequence generator, for words that stay doubtful."""
