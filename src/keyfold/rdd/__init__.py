"""PySpark's RDD API. Its methods build plans, and hand them to an engine."""
