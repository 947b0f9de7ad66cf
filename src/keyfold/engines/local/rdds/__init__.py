"""Runs RDD plans on this machine: in worker processes, or in the driver when they are small."""
