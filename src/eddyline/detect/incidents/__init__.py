"""Alerts, gathered into a few incidents and explained in the user's units."""
