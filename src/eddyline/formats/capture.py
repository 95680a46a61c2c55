"""pcap and pcapng files, metered into flows by NFStream."""

import struct
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from eddyline.errors import InputError
from eddyline.extras import missing
from eddyline.formats import catalog
from eddyline.formats.delimited import Delimited, Dialect
from eddyline.formats.ledger import Parsed, printable
from eddyline.formats.request import Request

_PCAPNG = b"\x0a\x0d\x0d\x0a"
_LITTLE_ENDIAN = (b"\xd4\xc3\xb2\xa1", b"\x4d\x3c\xb2\xa1")
MAGICS = (_PCAPNG, *_LITTLE_ENDIAN, *(magic[::-1] for magic in _LITTLE_ENDIAN))

_LINK_TYPES = {0, 1, 9, 12, 50, 101, 104, 113, 127, 228, 229}  # NFStream drops others in silence
_INTERFACE_BLOCK, _PACKET_BLOCKS = 1, (2, 3, 6)
_MAX_PACKET = 1 << 18  # libpcap stops at a longer one


class Survey(NamedTuple):
    link_types: set[int]
    packets: int
    whole: bool  # the last record ends where the file does


def read(path: Path, request: Request) -> Iterator[Parsed]:
    """Flows, then the packets that are in none of them as skipped."""
    if not request.allows("pcap"):
        raise InputError(f"is a packet capture, not in the {request.format} format")
    if not find_spec("nfstream"):
        raise missing("pcap")
    with path.open("rb") as file:
        survey = _survey(file, path.stat().st_size)
    if ignored := survey.link_types - _LINK_TYPES:
        raise InputError(
            f"has link type {min(ignored)}, which NFStream cannot decode; capture on a named "
            "interface, or with tcpdump -y LINUX_SLL"
        )
    if len(survey.link_types) > 1:
        raise InputError("mixes link types, which NFStream cannot read; split it by interface")

    metered = 0
    for parsed in _meter(path, request) if survey.packets else ():
        metered += int(parsed.records["src_packets"].sum() + parsed.records["dst_packets"].sum())  # type: ignore[operator]
        yield parsed
    yield Parsed(skipped=survey.packets - metered)
    if not survey.whole:
        cut = f"the capture is truncated or corrupt after packet {survey.packets:,}"
        yield Parsed.broken_off(cut)


def _survey(file: IO[bytes], size: int) -> Survey:
    """Walk the record headers, for what NFStream does not tell."""
    head = file.read(24).ljust(24, b"\0")
    is_pcapng = head.startswith(_PCAPNG)
    order = "<" if head[:4] in _LITTLE_ENDIAN or (is_pcapng and head[8] == 0x4D) else ">"
    link_types = (
        set() if is_pcapng or size < 24 else {struct.unpack(order + "20xI", head)[0] & 0xFFFF}
    )
    position, packets = 0 if is_pcapng else 24, 0
    while position + 12 <= size:
        file.seek(position)
        header = file.read(12)
        if is_pcapng:
            block, length, link_type = struct.unpack(order + "IIH2x", header)
            if block == _INTERFACE_BLOCK:
                link_types.add(link_type)
            is_packet = block in _PACKET_BLOCKS
        else:
            length, is_packet = 16 + struct.unpack(order + "8xI", header)[0], True
        if length < 12 or position + length > size or (is_packet and length > _MAX_PACKET + 1024):
            break
        position += length
        packets += is_packet
    return Survey(link_types, packets, position == size)


def _meter(path: Path, request: Request) -> Iterator[Parsed]:
    command = [
        sys.executable,
        "-P",
        str(Path(__file__).with_name("meter.py")),
        str(path.absolute()),
    ]
    with (
        TemporaryFile() as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as meter,
    ):
        assert meter.stdout
        try:
            if names := meter.stdout.readline().decode().split():
                layout = request.flow_layout(catalog.CAPTURE, names)
                syntax = Delimited(Dialect("\t", names), layout)
                while lines := meter.stdout.readlines(1 << 20):
                    yield syntax.parse(b"".join(lines))
            if meter.wait():
                errors.seek(0)
                last_words = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise InputError(
                    f"NFStream could not read it: {printable(last_words or 'crashed')}"
                )
        finally:
            meter.terminate()
