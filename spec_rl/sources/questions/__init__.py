"""`[measures]`, `[policies]`, `[constraints]` and `[uncertainty]`."""
