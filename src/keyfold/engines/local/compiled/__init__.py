"""Run the stages of RDD programs that compile, on threads, and merge their results in Python."""
