"""Loading, solving and testing specs: one at a time, or many on an executor."""
