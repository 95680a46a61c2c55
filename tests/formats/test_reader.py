"""Containers, damage and limits."""

import bz2
import gzip
import io
import lzma
import os
import random
import tarfile
import zipfile

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks.logs import WRITERS
from eddyline.errors import InputError
from eddyline.formats import FlowReader, parser, read_flows, streams
from eddyline.simulate import write_zeek

HEADER = "ts,id.orig_h,id.resp_h,conn_state\n"


def log(*times):
    return (HEADER + "".join(f"{ts},10.0.0.1,10.0.0.2,SF\n" for ts in times)).encode()


def zipped(*contents):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number, content in enumerate(contents):
            archive.writestr(f"{number}.log", content)
    return file.getvalue()


@pytest.mark.parametrize("tool", WRITERS)
@pytest.mark.parametrize("seed", range(2))
def test_damage_is_accounted_for_wherever_chunks_end(read, traffic, tmp_path, tool, seed):
    WRITERS[tool](traffic.drop("label").head(100), tmp_path / "sound")
    content, rng = bytearray((tmp_path / "sound").read_bytes()), random.Random(seed)
    for _ in range(20):
        at = rng.randrange(1500, len(content))
        junk = [b"", b"\n", b"\n\n", b"\r", b'"', b"\xff\x00", b"-", b"x", b",", b"\t", b" ", b"{"]
        content[at : at + rng.choice([0, 1, 30])] = rng.choice(junk)
    whole, ledger = read(bytes(content))
    pieces, piecewise = read(bytes(content), chunk_size=rng.randrange(500, 3000))
    assert_frame_equal(pieces, whole, check_exact=True)
    assert piecewise == ledger
    assert ledger.rejected > 0
    lines = content.count(b"\n") + (not content.endswith(b"\n"))
    assert ledger.records + ledger.skipped + ledger.rejected + ledger.framing == lines


@pytest.mark.parametrize(
    "pack", [gzip.compress, streams.zstd.compress, lzma.compress, bz2.compress, zipped]
)
def test_compression_is_seen_through_and_truncation_reported(read, pack):
    rng = random.Random(0)
    packed = pack(log(*(rng.random() for _ in range(50_000))))
    whole, _ = read(packed)
    assert whole.height == 50_000
    if pack is zipped:
        with pytest.raises(InputError, match="truncated"):
            read(packed[:-2000])
    else:
        part, ledger = read(packed[:-2000])
        assert_frame_equal(part, whole.head(part.height))
        ((_, line, reason),) = ledger.rejections
        assert (line, "truncated" in reason) == (part.height + 2, True)


def test_bad_json_is_named_by_line(read):
    good = '{"ts":1,"id.orig_h":"10.0.0.1","id.resp_h":"10.0.0.2","conn_state":"SF"}'
    deep = '{"a":' * 100_000 + "1" + "}" * 100_000
    bad = [deep, good[:30], good.replace("1,", "NaN,"), good.replace("1,", "1e999,"), "7"]
    bad += [good.replace("1,", '"soon",'), good.replace("10.0.0.1", "10.0.0.256")]
    _, ledger = read("".join(f"{good}\n{line}\n" for line in bad))
    assert [rejection.line for rejection in ledger.rejections] == [2, 4, 6, 8, 10, 12, 14]


def test_an_indented_record_is_named_by_its_first_line(read):
    _, ledger = read('[\n{\n"a": 1\n},\n{\n"a": 2\n},\n{\n"a":')
    assert (ledger.records, [rejection.line for rejection in ledger.rejections]) == (2, [8])


def test_every_rejection_is_reported_and_the_first_are_kept(tmp_path):
    (path := tmp_path / "log").write_bytes(log(*[1, 2, "never"] * 30))
    reader, heard = FlowReader(path), []
    reader.ledger.on_reject = heard.append
    list(reader)
    assert [rejection.line for rejection in heard] == list(range(4, 92, 3))
    assert reader.ledger.rejections == heard[:10]
    assert reader.bytes_read == reader.total_bytes == path.stat().st_size
    with pytest.warns(UserWarning, match="30; the first is .*log:4: ts: 'never' is not a time"):
        read_flows(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (log(), "holds no records"),
        (random.Random(0).randbytes(5000), "is binary"),
        (b"Dear reader\nthis is a letter\n", "not a known log"),
        (b'{"a": {}}\n', "looks like JSON"),
        (b"{\n", "looks like JSON"),
        (b"[" * 100_000, "looks like JSON"),
        (gzip.compress(log(1))[:15], "truncated"),
        (log(1, "a", "b"), "mostly damaged: 2 of 3 .* line 3"),
        (log(*"a" * 10_001), "mostly damaged: over 10,000"),
        (b"1709553600.000000\tCabcdefghijklmnop\t10.0.0.1\n", "#fields"),
        (b'""\n-\n', "not a known log"),
        (tarfile.TarInfo("conn.log").tobuf() + log(1, 2, 3), "tar archive"),
        (b"\x0c\xa5\x02\x00", "nfcapd"),
        (b"Date first seen  Duration Proto\n", "-o csv"),
        (b"2024-03-04 12:00:00," * 2 + b"0.000,10.0.0.1,10.0.0.2,5000,80,TCP\n", "-q"),
        (b"   StartTime   Proto   SrcAddr  Sport  DstAddr\n", "-c ,"),
        (b'{"logEvents": [{"message": "2 1 eni-1 - - NODATA"}]}', "jq"),
        (b"5 vpc-1 eni-1 10.0.0.1 10.0.0.2 ACCEPT\n", "field names"),
        (b'Mar  4 fw suricata: {"timestamp":"1","event_type":"flow"}\n', "syslog"),
    ],
    ids=range(21),
)
def test_unusable_input_says_why(read, content, cause):
    with pytest.raises(InputError, match=f"log: .*{cause}"):
        read(content)


def test_limits(read, monkeypatch):
    monkeypatch.setattr(parser, "MAX_LINE", 1 << 20)
    monkeypatch.setattr(streams, "FREE_EXPANSION", 1 << 20)
    with pytest.raises(InputError, match="line 3 is longer than the limit"):
        read(log(1) + b"x" * (2 << 20), chunk_size=1 << 18)
    for pack in bz2.compress, zipped:
        with pytest.raises(InputError, match="decompression bomb"):
            read(pack(log(1) + b"\n" * (4 << 20)))


def test_a_missing_file_is_reported_before_any_work(tmp_path):
    (tmp_path / "log").write_bytes(log(1))
    with pytest.raises(InputError, match="absent: No such file"):
        FlowReader([tmp_path / "log", tmp_path / "absent"])


def test_a_folder_is_read_in_time_order_without_its_other_files(tmp_path, traffic):
    (tmp_path / "day").mkdir()
    write_zeek(traffic.head(2), tmp_path / "a.log")
    (tmp_path / "day" / "b.gz").write_bytes(gzip.compress(log(5, 6)))
    (tmp_path / "z.log").write_bytes(log(1, 2))
    (tmp_path / "dns.log").write_text("#path\tdns\n#fields\tts\tquery\n1\ta\n")
    (tmp_path / "capture_loss.log").write_text('{"ts":1,"gaps":0}\n')
    (tmp_path / "empty.log").touch()
    reader = FlowReader(tmp_path)
    assert pl.concat(reader)["ts"].to_list() == [1, 2, 5, 6, *traffic["ts"][:2]]
    skipped = {name.rpartition("/")[2] for name in reader.ledger.skipped_files}
    assert skipped == {"dns.log", "capture_loss.log", "empty.log"}
    assert read_flows(tmp_path / "day", tmp_path / "z.log")["ts"].to_list() == [5, 6, 1, 2]


def test_tables_read_together_share_the_first_ones_types(read):
    table, _ = read(zipped("size,kind\n1,a\n", "kind,size\n7,2\n"))
    assert table.rows() == [(1, "a"), (2, "7")]
    with pytest.raises(InputError, match="other columns"):
        read(zipped("size,kind\n1,a\n", "size,colour\n1,a\n"))


def test_a_slow_pipe_yields_what_has_arrived():
    outlet, inlet = os.pipe()
    reader = FlowReader(f"/dev/fd/{outlet}")
    batches = iter(reader)
    os.write(inlet, log(1) + b"2,10.0.0.1,")
    assert next(batches)["ts"].to_list() == [1]
    os.write(inlet, b"10.0.0.2,SF\n")
    assert next(batches)["ts"].to_list() == [2]
    os.close(inlet)
    assert (list(batches), reader.total_bytes) == ([], None)
    os.close(outlet)


@pytest.mark.parametrize("unread", ["x", ""])
@pytest.mark.parametrize(("short", "long"), [(0, 1), (1, 0), (2, 4), (4, 2)])
def test_a_short_line_does_not_hide_a_long_one(read, unread, short, long):
    lines = [f"{ts},10.0.0.1,10.0.0.2,SF,{unread}" for ts in range(5)]
    lines[short], lines[long] = lines[short].rpartition(",")[0], lines[long] + ",y"
    flows, ledger = read(HEADER.replace("\n", ",note\n") + "\n".join(lines) + "\n")
    assert set(flows["ts"]) == set(range(5)) - {short, long}
    assert {rejection[1:] for rejection in ledger.rejections} == {
        (short + 2, "4 fields, not 5"),
        (long + 2, "6 fields, not 5"),
    }


def test_a_column_may_change_its_spelling_late_in_a_long_log(read):
    ports = ["80"] * 5000 + ["-"] + ["0x50"] * 50 + ["80"] * 5000 + ["-", "65536"]
    records = "".join(f"1,10.0.0.1,10.0.0.2,SF,{port}\n" for port in ports)
    flows, ledger = read(HEADER.replace("\n", ",id.resp_p\n") + records, chunk_size=100_000)
    assert flows["dst_port"].to_list() == [None if port == "-" else 80 for port in ports[:-1]]
    assert [rejection.line for rejection in ledger.rejections] == [len(ports) + 1]


@pytest.mark.parametrize(("width", "lines"), [(100, 10), (500, 4)])
def test_chunks_end_on_lines_and_are_larger_for_long_ones(width, lines):
    line = b"x" * (width - 1) + b"\n"
    chunks = list(streams.chunks(streams.Tap(io.BytesIO(line * 20).read), 1000, live=False))
    assert list(filter(None, chunks)) == [line * lines] * (20 // lines)
