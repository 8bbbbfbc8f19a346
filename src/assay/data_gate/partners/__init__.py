"""What Assay learns about a partner: a drafted or saved profile, renamed headings, and the encoding of its files."""
