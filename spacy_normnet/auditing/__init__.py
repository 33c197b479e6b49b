"""Find a data set's shortcuts, judge them, and measure how much a model relies on them."""
