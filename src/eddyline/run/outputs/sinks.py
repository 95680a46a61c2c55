"""The kinds of output. `send` returns only once the incident is safe, and else raises `OSError`."""

import os
import urllib.error
import urllib.request
from collections.abc import Mapping
from http.client import HTTPException
from pathlib import Path
from typing import Any, Protocol

from eddyline.errors import InputError
from eddyline.run.config import KAFKA, Output

_TIMEOUT = 8  # seconds; less than an exit waits, so that the reason is told

_HEADERS = {"Content-Type": "application/json", "User-Agent": "Eddyline"}


class Sink(Protocol):
    def send(self, id: str, json: str) -> None: ...


def sink_for(output: Output) -> Sink:
    if output.to.startswith(KAFKA):
        from eddyline.run.kafka import Topic, TopicSink

        return TopicSink(Topic.at(output.to, output.kafka), _TIMEOUT)
    return File(output.file) if output.file else Webhook(output.to, output.headers)


class File:
    def __init__(self, path: Path) -> None:
        if path == Path("-") or (path.exists() and not path.is_file()):
            raise InputError(f"{path}: an output must be a regular file, which can be synced")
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
        self._url, self._headers = url, {**_HEADERS, **headers}
        self._opener = urllib.request.build_opener(_StayPut)

    def send(self, id: str, json: str) -> None:
        request = urllib.request.Request(self._url, json.encode(), self._headers)
        try:
            self._opener.open(request, timeout=_TIMEOUT).close()
        except urllib.error.HTTPError as error:
            error.close()
            raise OSError(f"HTTP status {error.code}") from None
        except urllib.error.URLError as error:
            raise OSError(error.reason) from None
        except (HTTPException, ValueError) as error:  # whose messages may quote the URL
            raise OSError(type(error).__name__) from None
