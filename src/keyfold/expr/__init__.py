"""Typed expressions, and what each operation means in plain Python."""
