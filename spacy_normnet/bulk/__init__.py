"""Running a pipeline over files."""
