"""The embedded engine, which runs plans on this machine."""
