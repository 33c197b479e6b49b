"""Finding a data set's noun shortcuts, and how far a model leans on them."""
