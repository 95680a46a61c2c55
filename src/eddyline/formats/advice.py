"""Logs in a form that cannot be read, and how to get one that can."""

import re

from eddyline.formats.ledger import NoRecordsError

# Patterns for a file's opening. These two hold a known header, and would be half read.
LOOKALIKES = {
    r"^.{100,256}\x00ustar": "is a tar archive; unpack it first",
    r"^ *StartTime  .* SrcAddr +Sport ": "is ra's output for people; add `-n -u -c ,`",
}
# These would pass for a table, or be refused with no way forward.
NEAR_MISSES = {
    r"^\x0c\ufffd[\x01\x02]\x00": "is an nfcapd file; pipe in `nfdump -r FILE -o csv`",
    r"^\ufffd\x10\x00 ": "is an Argus data file; pipe in `ra -r FILE -n -u -c ,`",
    r"^Date (first seen|flow start) ": "is nfdump's output for people; add `-o csv`",
    r"^([-0-9]{10} [:0-9]{8},){2}[.0-9]+,[^,]+[.:][^,]+,[^,]+[.:][^,]+,[0-9]+,[0-9]+,": (
        "looks like nfdump's CSV without its header line; leave out `-q`"
    ),
    r"^(.*\n)?[0-9]{10}\.[0-9]{6}\tC[0-9A-Za-z]{10,}\t": (
        "looks like a Zeek log without its #fields line; include the header"
    ),
    r'"message": ?"[^"]*\beni-[^"]* (OK|NODATA)\b': (
        "holds VPC flow logs inside JSON; pipe in `jq -r '.. | .message? // empty' FILE`"
    ),
    r"^(\S+ )*eni-[0-9a-f]+ (\S+ )*(ACCEPT|REJECT|NODATA)\b": (
        "looks like a VPC flow log in a custom layout; put its field names on a first line"
    ),
    r'^[^{\n]+: \{"timestamp":.*"event_type":': (
        "holds Suricata events behind a syslog prefix; pipe in `grep -o '{.*' FILE`"
    ),
}
_OPENING = 4096  # characters


def refuse(forms: dict[str, str], lines: list[str]) -> None:
    opening = "\n".join(lines[:5])[:_OPENING]
    for pattern, advice in forms.items():
        if re.search(pattern, opening):
            raise NoRecordsError(advice)
