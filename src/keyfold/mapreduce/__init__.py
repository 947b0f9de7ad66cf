"""mrjob's `MRJob`, expressed as RDD operations."""
