"""The top-level `policy`."""
