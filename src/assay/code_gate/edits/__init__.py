"""In `check` a change may edit its tests. This package works out what it did to them, and who must agree."""
