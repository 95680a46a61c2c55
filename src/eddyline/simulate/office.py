"""Benign traffic and attacks, merged into one log."""

import functools
import math
import string
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl
from numpy.random import Generator, default_rng

from eddyline.errors import InputError
from eddyline.flow import FLOW_SCHEMA
from eddyline.simulate.attacks import ALL, describe, plant
from eddyline.simulate.network import DAY, MAX_HOSTS, Network
from eddyline.simulate.services import NAMES, PROTOCOLS, STATES
from eddyline.simulate.traffic import traffic

EPOCH = 1_709_510_400.0  # Monday 4 March 2024, 00:00 UTC

_LABELS = ("benign", *ALL)
_UID_LETTERS = np.frombuffer((string.ascii_letters + string.digits).encode(), np.uint8)


class Office:
    """The connection log of `hosts` workstations and nine servers, over `days` from a Monday.

    The same arguments give the same rows, and the benign rows do not depend on `attacks`.

    >>> office = Office(hosts=20, days=2, attacks=["beacon"])
    >>> office.flows()["label"].unique().sort().to_list()
    ['beacon', 'benign']
    >>> office.attacks[0].kind
    'beacon'
    """

    def __init__(
        self, hosts: int = 200, days: float = 7, seed: int = 0, attacks: Iterable[str] = ALL
    ) -> None:
        kinds = set(attacks)
        if not 1 <= hosts <= MAX_HOSTS:
            raise InputError(f"hosts must be between 1 and {MAX_HOSTS:,}, not {hosts}")
        if not 0 < days < math.inf:
            raise InputError(f"days must be a positive number, not {days}")
        if seed < 0:
            raise InputError(f"seed must not be negative, and is {seed}")
        if unknown := kinds - set(ALL):
            raise InputError(f"unknown attacks {sorted(unknown)}; choose from {', '.join(ALL)}")
        self.hosts, self.days, self.seed = hosts, days, seed

        rng = self._stream("network")
        self._network = Network(rng, hosts)
        culprits = np.resize(rng.permutation(self._network.workstations), len(ALL))
        calm = DAY if days > 1 else days * DAY / 3
        self._planted = {
            kind: self._labelled(
                plant(self._stream(kind), self._network, kind, host, calm, days * DAY), kind
            )
            for kind, host in zip(ALL, culprits, strict=True)
            if kind in kinds
        }
        planted = (describe(kind, rows, EPOCH) for kind, rows in self._planted.items())
        self.attacks = sorted(planted, key=lambda attack: attack.start)

    def flows(self) -> pl.DataFrame:
        """The whole log: `FLOW_SCHEMA`, and a `label` that is "benign" or an attack's kind."""
        return pl.concat(self.batches())

    def batches(self) -> Iterator[pl.DataFrame]:
        """The rows of `flows` in pieces, in the order in which their connections were logged."""
        seconds, uids = self.days * DAY, self._stream("uids")
        waiting = list(self._planted.values())
        for end, benign in traffic(self._stream("traffic"), self._network, seconds):
            rows = pl.concat([*waiting, self._labelled(benign, "benign")])
            due = pl.col("logged") < (end if end < seconds else math.inf)
            waiting = [rows.filter(~due)]
            rows = rows.filter(due, pl.col("ts") < seconds).sort("logged", maintain_order=True)
            yield _in_words(rows, uids)

    def _stream(self, purpose: str) -> Generator:
        return default_rng([self.seed, *purpose.encode()])

    @staticmethod
    def _labelled(rows: pl.DataFrame, label: str) -> pl.DataFrame:
        return rows.with_columns(label=pl.lit(_LABELS.index(label), pl.UInt8))


def _in_words(rows: pl.DataFrame, rng: Generator) -> pl.DataFrame:
    letters = _UID_LETTERS[rng.integers(0, len(_UID_LETTERS), (rows.height, 18), np.uint8)]
    letters[:, 0] = ord("C")
    words = {"proto": PROTOCOLS, "service": NAMES, "state": STATES, "label": _LABELS}
    return rows.with_columns(
        *(pl.Series(name, table).gather(rows[name]) for name, table in words.items()),
        ts=pl.col("ts") + EPOCH,
        duration=pl.when(pl.col("dst_packets") > 0).then("duration"),  # unset for a lone packet
        src_ip=_dotted(rows["src_ip"]),
        dst_ip=_dotted(rows["dst_ip"]),
        uid=pl.Series(letters.view("S18").ravel()).cast(pl.String),
    ).select(*FLOW_SCHEMA, "label")


def _dotted(addresses: pl.Series) -> pl.Expr:
    halves = [pl.lit(_halves().gather(half)) for half in (addresses // 2**16, addresses % 2**16)]
    return pl.concat_str(halves, separator=".")


@functools.cache
def _halves() -> pl.Series:
    return pl.Series([f"{high}.{low}" for high in range(256) for low in range(256)])
