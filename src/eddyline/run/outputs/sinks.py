"""The kinds of output. `send` returns only once the incident is safe, and else raises `OSError`."""

import os
import urllib.error
import urllib.request
from collections.abc import Mapping
from functools import partial
from http.client import HTTPException
from pathlib import Path
from typing import Any, Protocol

from eddyline.run.config import Output
from eddyline.run.kafka.client import SCHEME, Topic

TIMEOUT = 10  # seconds


class Sink(Protocol):
    def send(self, id: str, json: str) -> None: ...


def sink_for(output: Output) -> Sink:
    if output.to.startswith(SCHEME):
        return TopicSink(Topic.at(output.to, output.kafka))
    return Webhook(output.to, output.headers) if "://" in output.to else Lines(Path(output.to))


class Lines:
    def __init__(self, path: Path) -> None:
        self._path = path

    def send(self, id: str, json: str) -> None:
        # Opened each time, so that it can be rotated.
        with self._path.open("a+b") as file:
            size = file.tell()
            torn = size and os.pread(file.fileno(), 1, size - 1) != b"\n"
            file.write(b"\n" * torn + json.encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())


class _StayPut(urllib.request.HTTPRedirectHandler):
    """A redirect would turn the POST into an empty GET, and take its credentials elsewhere."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Webhook:
    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._url, self._headers = url, {"Content-Type": "application/json", **headers}
        self._opener = urllib.request.build_opener(_StayPut)

    def send(self, id: str, json: str) -> None:
        request = urllib.request.Request(self._url, json.encode(), self._headers)
        try:
            self._opener.open(request, timeout=TIMEOUT).close()
        except urllib.error.HTTPError as error:
            error.close()
            raise OSError(f"HTTP status {error.code}") from None
        except (HTTPException, ValueError) as error:  # whose messages may quote the URL
            raise OSError(type(error).__name__) from None


class TopicSink:
    def __init__(self, topic: Topic) -> None:
        self._topic, self._trouble = topic, ""
        defaults = {"enable.idempotence": True, "linger.ms": 0}
        fixed = {"acks": "all", "message.timeout.ms": 1000 * TIMEOUT}
        self._connect = partial(topic.client, "Producer", self._troubled, defaults, fixed)
        self._producer = self._connect()

    def send(self, id: str, json: str) -> None:
        reports: list[Any] = []
        try:
            self._producer.produce(
                self._topic.name, json, id, on_delivery=lambda error, _: reports.append(error)
            )
            while not reports:
                self._producer.poll(0.1)
        except Exception as error:  # the library's have no base in common
            reports.append(error)
        if reports[0]:
            self._producer = self._connect()  # some errors leave a producer useless
            raise OSError(self._topic.redacted(f"{reports[0]} {self._trouble}"))

    def _troubled(self, message: str) -> None:
        self._trouble = message
