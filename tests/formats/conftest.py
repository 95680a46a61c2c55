import polars as pl
import pytest

from eddyline.formats import FlowReader
from eddyline.simulate import Office


@pytest.fixture(scope="session")
def traffic():
    """Some of every attack and of every benign service, in log order."""
    flows = Office(hosts=10, days=2).flows()
    return flows.filter(pl.int_range(pl.len()).over("label", "dst_port", "state") < 8).head(1500)


@pytest.fixture
def read(tmp_path):
    """The records and the ledger of a file with this content."""

    def read(content, **options):
        path = tmp_path / "log"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        reader = FlowReader(path, **options)
        return pl.concat(reader), reader.ledger

    return read
