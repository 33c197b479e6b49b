"""Running the pipeline over files: the work behind the commands."""
