"""The `[rules]` section: compile its formulas, expand states into pairs and outcomes, and build the model."""
