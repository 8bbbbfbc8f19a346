"""These modules work out which test files a change can reach, from the notes of injected/node/reach/."""
