"""How long the live page's requests take with many incidents: python -m benchmarks.triage"""

import dataclasses
import statistics
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import numpy as np

from eddyline import Detector
from eddyline.simulate import Office
from eddyline.store import Status, Store, Timeline

INCIDENTS = 100_000
RULES = {
    "no allow rule": "",
    "a rule on a /20": '[[allow]]\nsrc = "10.1.0.0/20"',
    "a rule on a port": "[[allow]]\nport = 443",
}
REQUESTS = {
    "the list": "/parts/list",
    "its last page": "/parts/list?offset=99900",
    "the newest first": "/parts/list?order=newest",
    "a search for a word": "/parts/list?text=beacon",
    "a search for a range": "/parts/list?text=10.1.7.0/24",
    "an incident": "/parts/detail?id=000000002a",
    "what is normal": "/parts/normal",
    "verdicts and allow rules": "/parts/verdicts",
}


def fill(store):
    """An office's own incidents, over and over, with other hosts, times and severities."""
    flows, detector, timeline = Office(50, 3).flows(), Detector(), Timeline()
    timeline.add(detector.process(flows), flows["ts"])
    store.put_detector(detector)
    store.put_note("timeline", timeline.to_dict())
    store.put_note("status", vars(Status(time.time(), len(flows), 0, 0, 0, detector.threshold, [])))
    found, random = detector.incidents(), np.random.default_rng(0)
    store.incidents.put(
        dataclasses.replace(
            found[n % len(found)],
            id=f"{n:010x}",
            src=[f"10.1.{random.integers(256)}.{random.integers(256)}"],
            severity=round(random.uniform(30, 95), 1),
            last_seen=found[n % len(found)].last_seen + random.uniform(0, 3600),
        )
        for n in range(INCIDENTS)
    )


def milliseconds(link, path):
    link, start = urlsplit(link), time.perf_counter()
    with closing(HTTPConnection(link.netloc)) as connection:
        token = link.fragment.removeprefix("token=")
        connection.request("GET", path, headers={"Authorization": f"Bearer {token}"})
        response = connection.getresponse()
        assert response.read()
        assert response.status == 200
    return 1000 * (time.perf_counter() - start)


def measure(folder, name, rules):
    (config := Path(folder, "rules.toml")).write_text(rules)
    serve = ["serve", "--state", folder, "--config", config, "--port", "0"]
    start = time.perf_counter()
    with Popen([sys.executable, "-m", "eddyline", *serve], stdout=PIPE, text=True) as server:
        try:
            link = server.stdout.readline().strip()
            print(f"{INCIDENTS:,} incidents, {name}: starts in {time.perf_counter() - start:.1f} s")
            for request, path in REQUESTS.items():
                median = statistics.median(milliseconds(link, path) for _ in range(5))
                print(f"  {request:26}{median:6.0f} ms")
        finally:
            server.terminate()


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        with Store(folder, create=True) as store:
            fill(store)
        for name, rules in RULES.items():
            measure(folder, name, rules)
