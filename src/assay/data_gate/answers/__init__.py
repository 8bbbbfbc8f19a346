"""What is asked about the cells that could not be read, and which answers count."""
