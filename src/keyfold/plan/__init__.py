"""Plans: plain data that says what a job computes, for any engine to run."""
