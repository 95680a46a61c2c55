"""Incident-level results. Each function yields a table's heading, and then its rows."""

from collections import Counter

import numpy as np
import polars as pl

from benchmarks.detection.streams import ZEEK, features
from eddyline import Detector, read_flows
from eddyline.flow import FLOW_SCHEMA
from eddyline.simulate import Office

BENIGN_DAY = "stratosphere-zeek/2023-02-20.conn.log.labeled.gz"
PLANTED = ["fast-scan", "password-guessing", "beacon", "exfiltration"]
DAY = 86_400


def labelled_incidents(flows):
    """Each incident, with the commonest label of its examples."""
    detector = Detector()
    detector.process(features(flows))
    detector.finish()
    for incident in detector.incidents():
        labels = flows["label"].gather([record["row"] for record in incident.records])
        yield incident, labels.mode().min()


def weeks(data, seeds=range(1001, 1011)):
    """A generated week of 200 hosts, with eight attacks."""
    yield "Seed", "Attacks found", "Their incidents", "False on day 1", "Most on a later day"
    for seed in seeds:
        office = Office(hosts=200, days=7, seed=seed)
        flows = office.flows()
        found, first_day = list(labelled_incidents(flows)), flows["ts"].min() // DAY
        false = Counter(i.first_seen // DAY - first_day for i, label in found if label == "benign")
        named = sum(
            any(
                label == attack.kind and _names(i, attack.attacker, attack.victim)
                for i, label in found
            )
            for attack in office.attacks
        )
        true = len(found) - false.total()
        yield (
            seed,
            f"{named} of {len(office.attacks)}",
            true,
            false.pop(0, 0),
            max([0, *false.values()]),
        )


def real(data):
    """Real Zeek logs, whole, with no baseline."""
    yield "Log", "Incidents", "Of attacks", "Attack records in them"
    day = read_flows(data / BENIGN_DAY).select(*FLOW_SCHEMA, label=pl.lit("Benign"))
    logs = {"Benign day": day}
    logs |= {name: read_flows(data / ZEEK[name]) for name in ("zeek-008", "zeek-010")}
    for name, flows in logs.items():
        found = list(labelled_incidents(flows.select(*FLOW_SCHEMA, "label")))
        counts = [incident.count for incident, label in found if label == "Malicious"]
        yield (
            name,
            len(found),
            len(counts),
            f"{sum(counts):,} of {(flows['label'] == 'Malicious').sum():,}",
        )
    for seed in range(3):
        flows = _with_attacks(day, seed)
        found = list(labelled_incidents(flows))
        source = day["src_ip"].mode().item()
        victims = dict(flows.group_by("label").agg(pl.col("dst_ip").first()).rows())
        kinds = {k for i, k in found if k in PLANTED and _names(i, source, victims[k])}
        counted = sum(incident.count for incident, label in found if label in PLANTED)
        total = len(flows) - len(day)
        yield (
            f"Benign day + 4 attacks, seed {seed}",
            len(found),
            f"{len(kinds)} of 4",
            f"{counted:,} of {total:,}",
        )


def _names(incident, attacker, victim):
    return attacker in [None, *incident.src] and victim in [None, *incident.dst]


def _with_attacks(day, seed):
    """The generator's attacks, moved into the second half of the day and onto its one busy host."""
    start, end = day["ts"][len(day) // 2], day["ts"].max()
    office = Office(hosts=5, days=(end - start) / DAY, seed=seed, attacks=PLANTED).flows()
    attacks = office.filter(pl.col("label") != "benign").with_columns(
        ts=pl.col("ts") - office["ts"].min() + start, src_ip=pl.lit(day["src_ip"].mode().item())
    )
    logged = np.maximum.accumulate(day["ts"].to_numpy())
    merged = [day.with_columns(at=logged), attacks.with_columns(at="ts")]
    return pl.concat(merged).sort("at", maintain_order=True).drop("at")
