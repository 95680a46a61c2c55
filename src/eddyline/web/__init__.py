"""The live page and the JSON API."""

from eddyline.extras import needing

with needing("web"):
    from eddyline.web.app import create_server

__all__ = ["create_server"]
