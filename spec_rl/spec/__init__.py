"""The spec file: reading it, its schema, and the place of each key."""
