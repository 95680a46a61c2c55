"""The live page and the JSON API. Needs the `web` extra."""
