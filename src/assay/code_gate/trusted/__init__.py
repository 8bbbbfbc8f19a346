"""The trusted side is a freeze or the base revision. These modules record its terms and guard its files in a run."""
