"""Learning step by step: one table, one loop over simulated episodes and one over recorded ones, for any rule."""
