"""Compiled building blocks that the clusterers share."""
