"""Whatever the bytes, a reader gives records or an InputError, and accounts for every line."""

import gzip
import random
import re
from contextlib import suppress

import pytest

from benchmarks.logs import WRITERS
from eddyline.errors import InputError

TABLES = {
    "csv": lambda flows, path: flows.drop("ts").write_csv(path),
    "json": lambda flows, path: flows.drop("ts").write_ndjson(path),
}
JUNK = [
    *(b"", b"\n", b'"', b"\x00", b"\xff", b"\xef\xbb\xbf", b",", b"\t", b" ", b"-", b"#fields\t"),
    *(b"{", b"{}", b'[1,"a"]', b"null", b"\\ud800", b"^a$", b"*", b"1e999", b"-1", b"9" * 19),
]
TOKEN = re.compile(rb'"[^"\n]*"|[\w.:+-]+|$')


def mutated(content, rng):
    at = rng.randrange(len(content) + 1)
    token = TOKEN.search(content, at)
    return rng.choice(
        [
            content[:at] + rng.choice(JUNK) + content[at + 1 :],
            content[: token.start()] + rng.choice(JUNK) + content[token.end() :],
            content.replace(token[0] or b"0", rng.choice(JUNK)),
            content[:at] + content[rng.randrange(len(content) + 1) :],
        ]
    )


@pytest.mark.parametrize("tool", WRITERS | TABLES)
def test_mutated_logs(read, traffic, tmp_path, tool):
    (WRITERS | TABLES)[tool](traffic.drop("label").head(4), tmp_path / "sound")
    rng, readable = random.Random(tool), 0
    for _ in range(25):
        content = mutated(mutated((tmp_path / "sound").read_bytes(), rng), rng)
        with suppress(InputError):
            _, ledger = read(rng.choice([bytes, gzip.compress])(content))
            lines = content.count(b"\n") + (not content.endswith(b"\n"))
            assert ledger.records + ledger.skipped + ledger.rejected + ledger.framing == lines
            readable += 1
    assert readable >= 5
