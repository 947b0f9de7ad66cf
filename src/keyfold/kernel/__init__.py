"""From expressions to machine code, built for one job and one processor."""
