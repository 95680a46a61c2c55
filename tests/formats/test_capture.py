import gzip
import struct
import sys

import pytest

from eddyline.errors import InputError
from eddyline.formats.values import ACK, RST, SYN

pytestmark = pytest.mark.skipif(sys.version_info >= (3, 15), reason="NFStream has no build")

CLIENT, SERVER = (bytes([10, 0, 0, 1]), 50000), (bytes([10, 0, 0, 2]), 22)


def frame(src, dst, flags):
    ip = struct.pack("!BxH4xBB2x4s4s", 0x45, 40, 64, 6, src[0], dst[0])
    return bytes(12) + b"\x08\x00" + ip + struct.pack("!HH8xBB6x", src[1], dst[1], 0x50, flags)


ARP = bytes(12) + b"\x08\x06" + bytes(28)
FRAMES = [frame(CLIENT, SERVER, SYN), frame(SERVER, CLIENT, RST | ACK), ARP]


def pcap(link_type=1, order="<"):
    records = (struct.pack(order + "4I", 1000, 0, len(f), len(f)) + f for f in FRAMES)
    return struct.pack(order + "I2H8x2I", 0xA1B2C3D4, 2, 4, 65535, link_type) + b"".join(records)


def pcapng(link_type=1):
    def block(kind, body):
        body += bytes(-len(body) % 4)
        return struct.pack("<2I", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)

    return (
        block(0x0A0D0D0A, struct.pack("<I2Hq", 0x1A2B3C4D, 1, 0, -1))
        + block(1, struct.pack("<H2xI", link_type, 65535))
        + b"".join(block(6, struct.pack("<5I", 0, 0, 10**9, len(f), len(f)) + f) for f in FRAMES)
    )


@pytest.mark.parametrize("content", [pcapng(), gzip.compress(pcap(order=">"))], ids=["ng", "gz"])
def test_packets_become_flows(read, content):
    flows, ledger = read(content)
    assert flows["ts", "dst_port", "state", "src_bytes", "dst_bytes"].rows() == [
        (1000, 22, "REJ", 40, 40)
    ]
    assert (ledger.skipped, ledger.rejected) == (1, 0)


def test_truncation_is_reported(read):
    flows, ledger = read(pcap()[:-5])
    assert flows.height == 1
    assert "truncated or corrupt after packet 2" in ledger.rejections[0].reason


@pytest.mark.parametrize("write", [pcap, pcapng])
def test_a_link_type_that_would_be_ignored_is_refused(read, write):
    with pytest.raises(InputError, match="link type 276"):
        read(write(276))
