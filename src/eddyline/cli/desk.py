"""Opening a state folder for the commands that show it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from eddyline.detect.settings import Settings
from eddyline.report.desk import Desk
from eddyline.run.config import load_config
from eddyline.store import Store


@contextmanager
def desk_at(state: Path, config: Path | None = None) -> Iterator[Desk]:
    allow = Settings(**load_config(config).settings).allow if config else None
    with Store(state) as store:
        yield Desk(store, allow)
