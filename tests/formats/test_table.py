import csv
import io

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from eddyline.errors import InputError
from eddyline.flow import is_identifier, is_label

PLAIN = "size,kind\n1234.5,a\n2,b\n"
KDD = "0,tcp,http,SF,181" + ",0" * 36


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.rstrip(),
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.encode("utf-16"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " , "),
        PLAIN.replace("\n", ",\n"),
        "Export of Monday\n\n" + PLAIN + ",\n\n# end\n",
        "size;kind\n1.234,5;a\n2;b\n",
        '"size","kind"\n"1,234.5","a"\n"size","kind"\n2,b\n',
        '[{"size": 1234.5, "kind": "a"}, {"size": 2, "kind": "b"}]',
        '{"size": 1234.5, "kind": "a"}\n\n{"kind": "b", "size": 2}\n',
        '[\n  {\n    "size": 1234.5, "kind": "a"\n  },\n  {\n    "size": 2, "kind": "b"\n  }\n]',
    ],
)
def test_dialects(read, content):
    table, ledger = read(content)
    assert table.to_dict(as_series=False) == {"size": [1234.5, 2], "kind": ["a", "b"]}
    assert ledger.rejected == 0


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('ab,"# \n', max_size=6), min_size=1, max_size=12), st.integers(1, 99))
def test_reads_what_the_csv_module_writes(read, words, chunk_size):
    text = io.StringIO()
    csv.writer(text).writerows([("n", "word", "m"), *[(0, "x", 0)] * 1000])
    csv.writer(text).writerows((n, word, n) for n, word in enumerate(words))
    table, ledger = read(text.getvalue(), chunk_size=100 * chunk_size)
    assert table["word"].to_list()[1000:] == [w.replace("\n", " ").strip() or None for w in words]
    assert ledger.rejected == 0


@pytest.mark.parametrize("row", [0, 5, 1500])
@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("oops,a,1", "size: 'oops' is not a finite number"),
        ("NaN,a,1", "size: 'NaN' is not a finite number"),
        ("-inf,a,1", "size: '-inf' is not a finite number"),
        ("1,a", "2 fields, not 3"),
        ("1,a,1,1", "4 fields, not 3"),
        ('1,"a,1', "unbalanced quotes"),
        ("\x1b[2J" + "x" * 999 + ",a,1", "size: '\\x1b[2J" + "x" * 36 + "' is not a finite number"),
    ],
)
def test_a_bad_line_costs_only_itself(read, row, line, reason):
    lines = [f"{n},a,1" for n in range(2000)]
    lines[row] = line
    table, ledger = read("\n".join(["size,kind,other", *lines]))
    assert table["size"].to_list() == [n for n in range(2000) if n != row]
    assert [rejection[1:] for rejection in ledger.rejections] == [(row + 2, reason)]


def test_unset_cells_are_null_and_labels_reject_nothing(read):
    table, ledger = read("id,size,kind,label\n1,,a,0\n2,-,,1\nx,NA,-,NaN\n4,4,b,\n")
    assert table.rows() == [
        ("1", None, "a", "0"),
        ("2", None, None, "1"),
        ("x", None, "-", "NaN"),
        ("4", 4, "b", None),
    ]
    assert ledger.rejected == 0


def test_rows_of_units_and_totals_are_not_records(read):
    table, ledger = read("id,size,kind\n,-,\n1,1,a\n2,2,a\n3,3,a\nTotal,6,\n")
    assert (table.height, [rejection.line for rejection in ledger.rejections]) == (3, [6])


def test_cicflowmeter_without_addresses_keeps_its_infinite_rates_as_unknown(read):
    table, _ = read(" Flow Duration,Flow Bytes/s, Size, Size\n0,Infinity,1,2\n0,NaN,1,2\n1,5,1,2\n")
    assert table.columns == ["Flow Duration", "Flow Bytes/s", "Size", "Size_4"]
    assert table["Flow Bytes/s"].to_list() == [None, None, 5]


@pytest.mark.parametrize(
    ("tail", "last"),
    [("", "dst_host_srv_rerror_rate"), (",smurf.", "label"), (",smurf,7", "difficulty")],
)
def test_kdd(read, tail, last):
    table, ledger = read(f"{KDD[:9]}\n" + f"{KDD}{tail}\n" * 2)
    assert (table.columns[-1], table["src_bytes"].to_list(), ledger.rejected) == (
        last,
        [181] * 2,
        1,
    )


def test_a_gap_in_kdds_first_line_leaves_the_column_numeric(read):
    assert read(f"{KDD.replace('181', '')}\n{KDD}\n")[0]["src_bytes"].to_list() == [None, 181]


def test_kdd_under_a_header_keeps_it(read):
    names = [f"c{n}" for n in range(41)]
    assert read(f"{','.join(names)}\n{KDD}\n")[0].columns == names


def test_numbers_need_no_header(read):
    assert read("1.5,2\n3,4\n")[0].rows() == [(1.5, 2), (3, 4)]
    assert read("0,1\n3,4\n")[0].to_dicts() == [{"0": 3, "1": 4}]


def test_parquet_tables(read):
    file = io.BytesIO()
    pl.DataFrame({"n": [1, 2, None], "x": [0.5, float("nan"), 1], "on": [True] * 3}).write_parquet(
        file
    )
    table, ledger = read(file.getvalue())
    assert (table.rows(), ledger.rejections[0].line) == ([(1, 0.5, "true"), (None, 1, "true")], 2)
    with pytest.raises(InputError, match="not sound Parquet"):
        read(file.getvalue()[:-20])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a;b\n1,234;2\n", "decimals or thousands"),
        ("a,b,c\n1,2,3\nb,a,c\n2,1,3\n", "order of its columns"),
        ("1,2,3,x\n4,5,6,y\n", "header"),
        ("1,x,y\n4,x,y\n", "header"),
        (",".join(f"c{n}" for n in range(10_001)) + "\n", "limit is 10,000"),
    ],
    ids=range(5),
)
def test_what_could_be_misread_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_names_that_describe_no_traffic():
    assert all(map(is_label, [" Label", "detailed-label", "attack_cat", "difficulty"]))
    assert all(map(is_identifier, ["uid", "id.orig_h", "Flow ID", "Source IP", "Timestamp"]))
    features = ["y", "mpls_label", "ipv6_flow_label", "dst_port", "duration", "service"]
    assert not any(is_label(name) or is_identifier(name) for name in features)


def test_a_row_of_group_names_is_not_the_header(read):
    table, _ = read("Who,,,Sizes,\nhost,zone,proto,sent,received\na,b,tcp,1,2\n")
    assert table.to_dicts() == [
        {"host": "a", "zone": "b", "proto": "tcp", "sent": 1, "received": 2}
    ]
