"""The questions that come after the value, one module for each. Most put theirs to a `Subject`."""
