"""What pytest, unittest and Django share, and the runners for the last two."""
