"""A topic as a source. Offsets are kept in our own state, and the broker is told none."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from eddyline.errors import InputError
from eddyline.formats.files import blame
from eddyline.formats.request import Request
from eddyline.run.kafka.lines import Lines
from eddyline.run.kafka.merge import Merge, Message
from eddyline.run.kafka.topic import Topic
from eddyline.run.source import PAUSE, Batches, Notify

PATIENCE = 15.0  # seconds without an answer that end a run which does not follow

_BATCH = 20_000
_ANSWER = 2.0  # seconds to wait for each
_REFRESH = 60.0  # seconds between looks for new partitions
_STALL = 0.5  # seconds of silence after which the merge waits for no partition
_DEFAULTS = {"group.id": "eddyline", "fetch.wait.max.ms": 100, "fetch.queue.backoff.ms": 20}
_FIXED = {"enable.auto.commit": False, "enable.partition.eof": True, "auto.offset.reset": "error"}


class TopicReader:
    """A message is a line of a log, or several. Unless it `follows`, it stops at the offsets that
    the topic had reached when it began."""

    def __init__(
        self,
        topic: Topic,
        request: Request,
        position: dict[str, Any],
        notify: Notify,
        follows: bool,
    ) -> None:
        self._topic, self._notify, self._follows = topic, notify, follows
        self._lines = Lines(str(topic), request, position.get(f"topic {topic.name}", {}))
        self.ledger = self._lines.ledger
        self._next = dict(self._lines.offsets)  # for each partition, the offset to fetch
        self._ends: dict[int, int] = {}  # of the assigned partitions, when they were assigned
        self._merge = Merge()
        self._trouble, self._told = "no answer", -math.inf
        self._consumer = topic.client(Consumer, self._troubled, _DEFAULTS, _FIXED)

    def batches(self) -> Batches:
        resumed = bool(self._next)
        with closing(self._consumer), blame(str(self._topic), self.ledger):
            yield from map(self._lines.feed, self._messages())
            yield self._lines.finish()
        if self.ledger.skipped_files or not resumed:
            self.ledger.require_records(f"{self._topic}: holds no flows")

    def position(self) -> dict[str, Any]:
        return {f"topic {self._topic.name}": self._lines.position()}

    def _messages(self) -> Iterator[Iterable[Message]]:
        heard, refresh = time.monotonic(), 0.0
        while self._follows or not self._ends or self._merge.behind:
            if time.monotonic() >= refresh and (self._follows or not self._ends):
                refresh = time.monotonic() + (_REFRESH if self._assign() else _ANSWER)
            for event in self._consumer.consume(_BATCH, PAUSE):
                heard = time.monotonic() if self._take(event) else heard
            silence = time.monotonic() - heard
            if silence > PATIENCE and not self._follows:
                raise InputError(self._trouble)
            yield self._merge.release(everything=silence > _STALL)
        yield self._merge.release(everything=True)

    def _assign(self) -> bool:
        """Take on the partitions that are new to us. False if the brokers could not say."""
        name, consumer = self._topic.name, self._consumer
        try:
            described = consumer.list_topics(name, _ANSWER).topics[name]
            if described.error:
                self._troubled(described.error.str())
                return False
        except KafkaException:  # the client reports why it has no broker
            return False
        new = described.partitions.keys() - self._ends.keys()
        try:
            ranges = {
                number: consumer.get_watermark_offsets(TopicPartition(name, number), _ANSWER)
                for number in new
            }
        except KafkaException as error:
            self._troubled(f"a partition cannot be read: {error.args[0].str()}")
            return False
        for number, (low, high) in ranges.items():
            if not low <= (wanted := self._next.get(number, low)) <= high:
                fate = "were deleted unread" if wanted < low else "are gone; was it made anew?"
                span = f"offsets {min(wanted, high)} to {max(wanted, low) - 1}"
                self._notify(f"{self._topic}: {span} of partition {number} {fate}")
                wanted = low
            self._next[number], self._ends[number] = wanted, high
            self._merge.behind.add(number)
            consumer.incremental_assign([TopicPartition(name, number, wanted)])
        return True

    def _take(self, event: Any) -> bool:
        """Whether it was a sign of life."""
        partition, error = event.partition(), event.error()
        if error is None and (self._follows or event.offset() < self._ends[partition]):
            text = (event.value() or b"").removesuffix(b"\n") + b"\n"
            self._merge.add(Message(event.timestamp()[1], partition, event.offset(), text))
            self._next[partition] = event.offset() + 1
        elif error is None or error.code() == KafkaError._PARTITION_EOF:
            self._merge.behind.discard(partition)
        elif error.fatal():
            raise InputError(self._topic.redacted(error.str()))
        elif error.code() == KafkaError._AUTO_OFFSET_RESET and partition in self._ends:
            self._consumer.incremental_unassign([TopicPartition(self._topic.name, partition)])
            del self._ends[partition]
            self._assign()
        else:
            self._troubled(self._topic.redacted(error.str()))
            return False
        return True

    def _troubled(self, message: str) -> None:
        self._trouble = message
        if self._follows and time.monotonic() > self._told + _REFRESH:
            self._told = time.monotonic()
            self._notify(f"{self._topic}: {message}; still trying")
