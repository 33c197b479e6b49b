"""Find a data set's noun shortcuts, and measure how much a model relies on them."""
