"""A generated office network, with attacks in it."""
