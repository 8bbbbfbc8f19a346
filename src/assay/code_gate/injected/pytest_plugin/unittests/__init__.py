"""Records the results of unittest and Django. It shares much with the plug-in, but needs no pytest."""
