"""The base of algorithms that learn step by step, and how it runs on each source."""
