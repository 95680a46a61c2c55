"""The state folder: one SQLite database, shared by a detector and the commands that read it."""

from eddyline.store.incidents import Query, Stored
from eddyline.store.store import Status, Store
from eddyline.store.timeline import Stretch, Timeline

__all__ = ["Query", "Status", "Store", "Stored", "Stretch", "Timeline"]
