"""Other tools' models, as columns of edges that `spec-rl import` can write out."""
