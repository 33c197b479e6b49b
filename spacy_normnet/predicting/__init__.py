"""From a model to decisions: predictions, their reasons, and rows to label next."""
