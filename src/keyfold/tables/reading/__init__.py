"""From the start of each file, and the options, to the fold that reads it."""
