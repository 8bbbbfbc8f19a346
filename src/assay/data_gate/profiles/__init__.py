"""A profile says what a kind of sheet holds. It is written, imported or drafted, and then checked into a plan."""
