"""What the core does for an answer from a log: count a model, value a recommendation, test the assumptions."""
