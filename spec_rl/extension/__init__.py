"""How algorithms and checks plug in."""
