"""Sheets that people bring to the team server's pages."""
