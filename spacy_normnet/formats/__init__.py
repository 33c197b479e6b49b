"""Reading and writing the files that users bring, as streams of rows."""
