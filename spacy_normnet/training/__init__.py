"""`train`: from labelled data to a classifier, with hiding chosen on evidence."""
