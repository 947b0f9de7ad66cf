"""The command line: a file per command, and one place where errors become exit codes."""

TABLE_COMMANDS, PROGRAM_COMMANDS = ("stats", "top", "count", "words"), ("run", "shell")
