"""The `[model]` and `[grid]` sections: each makes rows of edges, which `edges` assembles."""
