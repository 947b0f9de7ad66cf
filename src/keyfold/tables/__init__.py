"""The table commands: from options and files to a plan, and from its results to a table."""
