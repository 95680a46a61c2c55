import dataclasses
import subprocess

import polars as pl
from hypothesis import example, given
from hypothesis import strategies as st

from eddyline.report.snippets import snippets
from eddyline.simulate import write_zeek
from tests.report.states import of_kind, office

LABELS = {"Large upload": "exfiltration", "Repeated connections": "password-guessing"}


def shell(command, folder):
    return subprocess.run(["sh", "-c", command], cwd=folder, capture_output=True, text=True).stdout


def test_the_filters_find_the_rows(store, tmp_path):
    flows = office().filter(pl.col("uid").str.len_chars() < 20)
    write_zeek([flows], tmp_path / "conn.log")
    for kind, label in LABELS.items():
        incident = of_kind(store, kind)
        awk, sql, grep = (snippet.text for snippet in snippets(incident))
        by_awk, by_grep = (
            {line.split("\t")[1] for line in shell(command, tmp_path).splitlines()}
            for command in (awk, grep)
        )
        found = flows.sql(f"SELECT * FROM self WHERE {sql}")
        assert set(incident.examples) == by_grep <= by_awk == set(found["uid"])
        assert len(found) >= incident.count
        assert set(found["label"]) == {label}


def test_hostile_text_stays_text_in_a_shell(store, tmp_path):
    upload = of_kind(store, "Large upload")

    @given(st.text(st.sampled_from("'\"`$\\!;&|<>(){}*?#~ -\n\x1ba1:."), min_size=1))
    @example("'; echo made > made; '")
    @example('fe80::1%" && system("echo made > made") || "')
    def check(text):
        incident = dataclasses.replace(upload, src=[text], examples=[text, "Cplain"])
        awk, sql, grep = (snippet.text for snippet in snippets(incident))
        assert (awk + sql + grep).isprintable()
        echoed = shell(f"grep() {{ printf '%s\\n' \"$@\"; }}; {grep}", tmp_path).splitlines()
        kept = ["-e", text] if text.isprintable() and "\\" not in text else []
        assert echoed == ["-wF", *kept, "-e", "Cplain", "conn.log"]
        if set(text) - set("a1:."):
            open_sided = snippets(dataclasses.replace(incident, src=[]))
            assert [awk, sql] == [snippet.text for snippet in open_sided][:2]

    check()
    assert not (tmp_path / "made").exists()
