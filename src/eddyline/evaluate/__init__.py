"""How well scores match known labels."""
