"""Writing flow records as Zeek's tab-separated conn.log."""

import os
from collections.abc import Iterable
from pathlib import Path

import polars as pl

_TCP = pl.col("proto") == "tcp"
_TCP_HISTORY = {
    "SF": "ShADadFf",
    "RSTO": "ShADadR",
    "RSTR": "ShADadr",
    "S1": "ShADad",
    "S0": "S",
    "REJ": "Sr",
}
_HISTORY = (
    pl.when(_TCP)
    .then(pl.col("state").replace_strict(_TCP_HISTORY, default=None))
    .when(pl.col("proto") == "udp")
    .then(pl.col("state").replace_strict({"SF": "Dd", "S0": "D"}, default=None))
)


def _payload(side: str) -> pl.Expr:
    headers = pl.col(f"{side}_packets") * pl.when(_TCP).then(52).otherwise(28)
    payload = (pl.col(f"{side}_bytes") - headers).clip(0) * (pl.col("state") != "REJ")
    return pl.when(pl.col("duration").is_not_null()).then(payload)


_FIELDS = {
    "ts": ("time", pl.col("ts")),
    "uid": ("string", pl.col("uid")),
    "id.orig_h": ("addr", pl.col("src_ip")),
    "id.orig_p": ("port", pl.col("src_port")),
    "id.resp_h": ("addr", pl.col("dst_ip")),
    "id.resp_p": ("port", pl.col("dst_port")),
    "proto": ("enum", pl.col("proto")),
    "service": ("string", pl.col("service")),
    "duration": ("interval", pl.col("duration")),
    "orig_bytes": ("count", _payload("src")),
    "resp_bytes": ("count", _payload("dst")),
    "conn_state": ("string", pl.col("state")),
    "local_orig": ("bool", pl.lit(None)),
    "local_resp": ("bool", pl.lit(None)),
    "missed_bytes": ("count", pl.lit(0)),
    "history": ("string", _HISTORY),
    "orig_pkts": ("count", pl.col("src_packets")),
    "orig_ip_bytes": ("count", pl.col("src_bytes")),
    "resp_pkts": ("count", pl.col("dst_packets")),
    "resp_ip_bytes": ("count", pl.col("dst_bytes")),
    "tunnel_parents": ("set[string]", pl.lit(None)),
}
_PREAMBLE = (
    "#separator \\x09\n#set_separator\t,\n#empty_field\t(empty)\n#unset_field\t-\n#path\tconn\n"
)


def write_zeek(
    frames: pl.DataFrame | Iterable[pl.DataFrame],
    path: str | os.PathLike[str],
    *,
    labels: bool = False,
) -> None:
    """Write one frame of flows, or many in turn. `labels` adds `label` as a last field."""
    fields = _FIELDS | ({"label": ("string", pl.col("label"))} if labels else {})
    names, types = "\t".join(fields), "\t".join(kind for kind, _ in fields.values())
    with Path(path).open("wb") as file:
        file.write(f"{_PREAMBLE}#fields\t{names}\n#types\t{types}\n".encode())
        for frame in [frames] if isinstance(frames, pl.DataFrame) else frames:
            frame.select(value.alias(name) for name, (_, value) in fields.items()).write_csv(
                file,
                include_header=False,
                separator="\t",
                null_value="-",
                float_precision=6,
                quote_style="never",
            )
