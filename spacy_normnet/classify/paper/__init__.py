"""What only the classifiers of the NormNet paper need."""
