"""Incidents on their way to other systems."""
