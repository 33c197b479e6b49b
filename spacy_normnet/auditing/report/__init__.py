"""The verdict, the next command, the limits, and the forms of the report."""
