"""Small streams for the detector's tests."""

import functools

import numpy as np
import polars as pl

from eddyline import Detector
from eddyline.simulate import Office


def ordinary(rows, seed=0):
    """Records with no addresses, of three services with their own sizes."""
    random = np.random.default_rng(seed)
    kind = random.choice(3, rows, p=[0.6, 0.3, 0.1])
    sizes = np.array([[500, 20_000, 1.0], [60, 150, 0.02], [8000, 400, 3.0]])[kind]
    sent, received, seconds = (sizes * random.lognormal(0, 0.3, (rows, 3))).T
    service = np.array(["http", "dns", "smtp"])[kind]
    return pl.DataFrame(
        {"sent": sent, "received": received, "seconds": seconds, "service": service}
    )


def alike(rows, seed=1, service="irc", sent=3e6, received=2.0, seconds=600.0):
    """Near-identical records, far from the ordinary ones."""
    noise = np.random.default_rng(seed).lognormal(0, 0.02, (3, rows))
    numbers = noise * np.array([sent, received, seconds])[:, None]
    frame = pl.DataFrame(dict(zip(("sent", "received", "seconds"), numbers, strict=True)))
    return frame.with_columns(service=pl.lit(service))


def mixed(usual, other):
    """`other` spread evenly through `usual`, and whether each row is of `other`."""
    parts = [
        frame.with_columns(at=np.linspace(0, 1, len(frame)), other=frame is other)
        for frame in (usual, other)
    ]
    both = pl.concat(parts).sort("at", maintain_order=True)
    return both.drop("at", "other"), both["other"]


@functools.cache
def office(hosts=30, days=2, seed=7, attacks=None):
    generator = Office(hosts, days, seed, **({} if attacks is None else {"attacks": attacks}))
    return generator, generator.flows()


def connections(times, src, dst, port=443, sent=1000, received=5000, seconds=1.0, **other):
    """Flow records at these times, which differ a little in size."""
    jitter = np.random.default_rng(len(times)).uniform(0.8, 1.25, len(times))
    fields = {"proto": "tcp", "service": "ssl", "state": "SF", "label": "planted"} | other
    return pl.DataFrame({"ts": np.array(times, float), "jitter": jitter}).select(
        "ts",
        duration=seconds * pl.col("jitter"),
        src_ip=pl.lit(src),
        dst_ip=pl.lit(dst),
        dst_port=pl.lit(port, pl.Int32),
        src_bytes=(sent * pl.col("jitter")).cast(pl.Int64),
        dst_bytes=(received * pl.col("jitter")).cast(pl.Int64),
        src_packets=pl.lit(5 + sent // 1400, pl.Int64),
        dst_packets=pl.lit(5 + received // 1400, pl.Int64),
        **{name: pl.lit(value, pl.String) for name, value in fields.items()},
    )


def planted(log, *extra):
    return pl.concat([log, *extra], how="diagonal").sort("ts", maintain_order=True)


def run(records, batch=None, detector=None):
    """A detector that has seen all the records, and their scores."""
    detector = detector or Detector()
    parts = [detector.process(part) for part in records.iter_slices(batch or len(records))]
    return detector, pl.concat([*parts, detector.finish()])
