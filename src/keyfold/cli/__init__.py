"""The command line: a file per command, and one place where errors become exit codes."""
