"""Addresses as 64-bit keys that stay the same between versions, and whether each is at home."""

import ipaddress
from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy import uint64
from numpy.typing import NDArray

from eddyline.errors import InputError
from eddyline.kernels.arrays import Ints, Mask
from eddyline.kernels.equal_rows import group_equal_rows
from eddyline.kernels.jit import jit, step

Keys = NDArray[np.uint64]
Text = NDArray[np.uint8]

PRIVATE = (
    *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16"),
    *("fc00::/7", "fe80::/10"),
)
MISSING = uint64(0)

_FEW = 500  # names that are quicker to read than to search for repeats
_NOWHERE = np.zeros((0, 4), uint64)
_IPV4_MAPPED = 0xFFFF << 32  # IPv4 is handled as ::ffff:0:0/96
_DOT, _COLON, _ZERO = b".:0"
_HEX = np.array(["0123456789abcdef".find(chr(byte).lower()) for byte in range(256)])


def parse_networks(cidrs: Iterable[str]) -> Keys:
    """(networks, 4): the high and low halves of each network's address, then those of its mask."""
    rows = []
    for cidr in cidrs:
        try:
            network = ipaddress.ip_network(cidr, strict=False)
        except ValueError as error:
            raise InputError(f"{cidr!r} is not a network such as 192.168.0.0/16") from error
        address = int(network.network_address) | (_IPV4_MAPPED if network.version == 4 else 0)
        mask = 2**128 - network.num_addresses
        rows.append((*divmod(address, 2**64), *divmod(mask, 2**64)))
    return np.array(rows, uint64).reshape(-1, 4)


def identify(names: pl.Series, networks: Keys) -> tuple[Keys, Mask]:
    """A key for each address, and whether it lies in `networks`. Text that is no address, such as
    a host's name, has a key too, and lies in none. Null and empty text are `MISSING`."""
    places: Ints | slice = slice(None)
    if len(names) > _FEW:  # Polars' hash may change between versions, so it only finds repeats
        firsts, places = group_equal_rows(names.hash().to_numpy(writable=True)[:, None])
        names = names[firsts]
    encoded = [name.encode() if name else b"" for name in names.to_list()]
    text = np.frombuffer(b"".join(encoded), np.uint8)
    ends = np.fromiter(map(len, encoded), np.int64).cumsum()
    keys, inside = np.zeros(len(names), uint64), np.zeros(len(names), np.bool_)
    _identify(text, ends, networks, keys, inside)
    return keys[places], inside[places]


def fingerprints(texts: pl.Series) -> Keys:
    return identify(texts, _NOWHERE)[0]


@step
def combine(first: uint64, second: uint64) -> uint64:
    """A well-mixed key for an ordered pair, and never `MISSING`. The mixing is SplitMix64's."""
    key = first * uint64(0x9E3779B97F4A7C15) + second
    key = (key ^ (key >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> uint64(27))) * uint64(0x94D049BB133111EB)
    return (key ^ (key >> uint64(31))) | uint64(1)


@jit
def _identify(text: Text, ends: Ints, networks: Keys, keys: Keys, inside: Mask) -> None:
    for row in range(len(ends)):
        start, end = ends[row - 1] if row else 0, ends[row]
        ipv4 = _ipv4(text, start, end)
        valid, high, low = True, uint64(0), uint64(_IPV4_MAPPED | ipv4)
        if ipv4 < 0:
            valid, high, low = _ipv6(text, start, end)
        if not valid:
            for at in range(start, end):
                keys[row] = combine(keys[row], uint64(text[at]))
            continue
        keys[row] = combine(high, low)
        for net in range(len(networks)):
            inside[row] |= (high & networks[net, 2] == networks[net, 0]) & (
                low & networks[net, 3] == networks[net, 1]
            )


@step
def _ipv4(text: Text, start: int, end: int) -> int:
    """The address as a number, or -1."""
    address = octet = digits = dots = 0
    for at in range(start, end):
        digit = int(text[at]) - _ZERO
        if 0 <= digit <= 9 and octet * 10 + digit <= 255:
            octet, digits = octet * 10 + digit, digits + 1
        elif text[at] == _DOT and digits:
            address, octet, digits, dots = (address | octet) << 8, 0, 0, dots + 1
        else:
            return -1
    return address | octet if dots == 3 and digits else -1


@step
def _ipv6(text: Text, start: int, end: int) -> tuple[bool, uint64, uint64]:
    """Whether this is an IPv6 address, and its high and low halves."""
    for gap in range(start, end - 1):
        if text[gap] == text[gap + 1] == _COLON:
            before, high, low = _groups(text, start, gap)
            after, tail_high, tail_low = _groups(text, gap + 2, end)
            for _ in range(8 - before):
                high, low = _push(high, low, 0, 16)
            valid = before >= 0 and after >= 0 and before + after < 8
            return valid, high | tail_high, low | tail_low
    count, high, low = _groups(text, start, end)
    return count == 8, high, low


@step
def _groups(text: Text, start: int, end: int) -> tuple[int, uint64, uint64]:
    """How many 16-bit groups there are, or -1 if they are malformed, and their value."""
    high = low = uint64(0)
    count = group = digits = 0
    for at in range(start, end):
        if _HEX[text[at]] >= 0 and digits < 4:
            group, digits = group << 4 | _HEX[text[at]], digits + 1
        elif text[at] == _COLON and digits:
            high, low = _push(high, low, group, 16)
            count, group, digits = count + 1, 0, 0
        else:  # malformed, unless it ends in IPv4's dotted form
            tail = _ipv4(text, at - digits, end)
            high, low = _push(high, low, tail, 32)
            return count + 2 if tail >= 0 else -1, high, low
    if not digits:
        return 0 if start == end else -1, high, low
    high, low = _push(high, low, group, 16)
    return count + 1, high, low


@step
def _push(high: uint64, low: uint64, value: int, bits: int) -> tuple[uint64, uint64]:
    return high << uint64(bits) | low >> uint64(64 - bits), low << uint64(bits) | uint64(value)
