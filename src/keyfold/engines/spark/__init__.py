"""Runs plans on Apache Spark, which schedules, shuffles and retries our own tasks."""
