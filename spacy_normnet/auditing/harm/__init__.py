"""What hiding names, or normalizing, would destroy."""
