"""The engines that keyfold is compared with.

Each module has a `script(job, source, output)` that returns a whole Python program: it imports
only its engine, is given the schema, and writes the same TSV as keyfold, header line included.
"""
