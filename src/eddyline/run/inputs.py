"""Which source the inputs call for."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from eddyline.errors import InputError
from eddyline.formats import FlowReader
from eddyline.formats.files import STDIN
from eddyline.formats.request import Request
from eddyline.run.config import KAFKA, Config
from eddyline.run.logs.follow import Follower
from eddyline.run.logs.once import Logs
from eddyline.run.pipe import Pipe
from eddyline.run.source import Notify, Source


def is_topic(name: str) -> bool:
    return name.startswith(KAFKA)


def open_source(
    inputs: list[str],
    format: str | None,
    config: Config,
    position: dict[str, Any],
    notify: Notify,
    *,
    follow: bool,
    ours: Collection[Path],
) -> Source:
    """`position` is an earlier source's, and `ours` are the paths that this run writes to."""

    def is_ours(file: Path) -> bool:
        return file.resolve() in map(Path.resolve, ours)

    paths = list(map(Path, inputs))
    piped = [path == STDIN or path.is_fifo() or path.is_char_device() for path in paths]
    if len(inputs) > 1 and (any(piped) or any(map(is_topic, inputs))):
        raise InputError(
            "a Kafka topic, or a pipe with --state or --follow, must be the only input"
        )
    if is_topic(inputs[0]):
        from eddyline.run.kafka import Topic, TopicReader

        topic, request = Topic.at(inputs[0], config.kafka), Request(format, config.columns)
        return TopicReader(topic, request, position, notify, follow)
    if follow and not any(piped):
        return Follower(paths, format, config.columns, position, notify, is_ours)
    reader = FlowReader(paths, format=format, columns=config.columns, leave_out=is_ours)
    return Pipe(reader) if any(piped) else Logs(reader, position)
