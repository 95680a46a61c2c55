"""The attacks. Each uses the ports, address ranges and shapes of benign traffic where it can."""

from collections.abc import Callable
from ipaddress import IPv4Address
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator

from eddyline.kernels.arrays import Floats
from eddyline.simulate import network as net
from eddyline.simulate import services
from eddyline.simulate.network import HOUR, MINUTE, Network
from eddyline.simulate.services import Service, connections


class Attack(NamedTuple):
    """`attacker` is the source of the attack's rows and `victim` their destination; either is None
    where there are many. `start` and `end` are the first and last start time, in epoch seconds."""

    kind: str
    attacker: str | None
    victim: str | None
    start: float
    end: float


_PROBE = Service("tcp", 0, None, 1, 30, 0.005, failing=0.96)
_COMMON_PORTS = [21, 22, 23, 25, 80, 135, 139, 443, 445, 1433, 3306, 3389, 5900, 8080]


def _fast_scan(rng: Generator, network: Network, host: int, ts: Floats) -> pl.DataFrame:
    """The ports of one server, in random order."""
    ports = rng.permutation(len(ts)) + 1
    probe = _PROBE._replace(failing=0.995, refusing=0.95)
    return connections(rng, probe, ts, host, rng.choice(net.SERVERS), ports)


def _slow_scan(rng: Generator, network: Network, host: int, ts: Floats) -> pl.DataFrame:
    """A few common ports across the workstations' subnets."""
    targets = net.workstation_address(rng.permutation(max(len(ts), 400)))
    ports = rng.choice(rng.choice(_COMMON_PORTS, 3, replace=False), len(ts))
    return connections(rng, _PROBE, ts, host, np.resize(targets[targets != host], len(ts)), ports)


def _password_guessing(rng: Generator, network: Network, host: int, ts: Floats) -> pl.DataFrame:
    """SSH connections that are established, and closed after a few tries."""
    login = services.SSH._replace(
        sent=1900, received=2600, seconds=4, sent_spread=0.05, received_spread=0.03
    )
    return connections(rng, login, ts, host, rng.choice(net.SERVERS))


def _beacon(rng: Generator, network: Network, host: int, ts: Floats) -> pl.DataFrame:
    """Check-ins over TLS, of the same size as any program's polls."""
    return connections(rng, services.POLL, ts, host, network.obscure_site(rng))


def _exfiltration(rng: Generator, network: Network, host: int, ts: Floats) -> pl.DataFrame:
    """About two gigabytes, in pieces no larger than a video call."""
    piece = services.UPLOAD._replace(sent=4e7, sent_spread=0.4, seconds=20)
    return connections(rng, piece, ts, host, network.obscure_site(rng))


def _dns_tunnel(rng: Generator, network: Network, host: int, ts: Floats) -> pl.DataFrame:
    """Long queries and answers, through the office's own resolver."""
    query = services.DNS._replace(
        sent=170, received=300, seconds=0.08, sent_spread=0.15, received_spread=0.2
    )
    return connections(rng, query, ts, host, net.DIRECTORY)


def _lateral_movement(rng: Generator, network: Network, host: int, ts: Floats) -> pl.DataFrame:
    """File-share and remote-desktop logins to other workstations, most of which succeed."""
    others = net.workstation_address(np.arange(max(len(network.workstations), 10)))
    targets = rng.choice(rng.permutation(others[others != host])[:25], len(ts))
    copy, desktop = services.SMB._replace(sent=200_000, received=8000, failing=0.15), services.RDP
    turn = rng.random(len(ts)) < 0.8
    return pl.concat(
        connections(rng, service, ts[chosen], host, targets[chosen])
        for service, chosen in ((copy, turn), (desktop, ~turn))
    )


def _flood(rng: Generator, network: Network, host: int, ts: Floats) -> pl.DataFrame:
    """A SYN flood on the public web server, each row from a forged address."""
    syn = services.HTTPS._replace(failing=1, refusing=0.05)
    return connections(rng, syn, ts, net.visitors(rng, len(ts)), net.WEBSITE)


class _Recipe(NamedTuple):
    rows: Callable[[Generator, Network, int, Floats], pl.DataFrame]
    seconds: float
    interval: float  # between rows, on average; each run scales it by 0.7 to 1.4
    jitter: float  # each interval is off by up to this share


_RECIPES = {
    "fast-scan": _Recipe(_fast_scan, 30, 0.03, 1),
    "slow-scan": _Recipe(_slow_scan, 8 * HOUR, 90, 1),
    "password-guessing": _Recipe(_password_guessing, 30 * MINUTE, 3, 0.8),
    "beacon": _Recipe(_beacon, 12 * HOUR, 2 * MINUTE, 0.25),
    "exfiltration": _Recipe(_exfiltration, 40 * MINUTE, 50, 1),
    "dns-tunnel": _Recipe(_dns_tunnel, HOUR, 1.5, 1),
    "lateral-movement": _Recipe(_lateral_movement, 40 * MINUTE, 40, 1),
    "flood": _Recipe(_flood, 5 * MINUTE, 0.015, 1),
}
ALL = tuple(_RECIPES)


def plant(
    rng: Generator, network: Network, kind: str, host: int, earliest: float, latest: float
) -> pl.DataFrame:
    """The rows of one attack from `host`, cut short if it does not fit between the two times."""
    recipe = _RECIPES[kind]
    seconds = min(recipe.seconds, 0.9 * (latest - earliest))
    interval = recipe.interval * rng.uniform(0.7, 1.4)
    gaps = interval * (1 + recipe.jitter * rng.uniform(-1, 1, int(seconds / interval)))
    offsets = np.append(0, gaps.cumsum())
    ts = rng.uniform(earliest, latest - seconds) + offsets[offsets < seconds]
    return recipe.rows(rng, network, host, ts)


def describe(kind: str, rows: pl.DataFrame, epoch: float) -> Attack:
    def only(column: str) -> str | None:
        return str(IPv4Address(rows[column][0])) if rows[column].n_unique() == 1 else None

    ts = rows["ts"].to_numpy() + epoch
    return Attack(kind, only("src_ip"), only("dst_ip"), float(ts.min()), float(ts.max()))
