"""A topic as a source. Offsets are kept in our own state, and the broker is told none."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

import polars as pl

from eddyline.errors import InputError
from eddyline.formats import Ledger, Parser
from eddyline.formats.files import blame
from eddyline.formats.request import Request
from eddyline.run.extras import import_extra
from eddyline.run.kafka.client import Topic
from eddyline.run.kafka.merge import Merge, Message
from eddyline.run.source import PAUSE, QUIET, Batches, Notify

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
        self.ledger = Ledger()
        self._library = import_extra("confluent_kafka", "kafka")
        self._topic, self._notify, self._follows = topic, notify, follows
        ours = position.get(f"topic {topic.name}", {})
        self._header = ours.get("header", "").encode("latin-1")
        self._parser = Parser(str(topic), request, self.ledger, self._header)
        self._done = {int(partition): n for partition, n in ours.get("offsets", {}).items()}
        self._next = dict(self._done)  # for each partition, the offset to fetch
        self._ends: dict[int, int] = {}  # of the assigned partitions, when they were assigned
        self._merge = Merge()
        self._unparsed: deque[tuple[int, Message]] = deque()  # each with the line it ends on
        self._lines = 0
        self._trouble, self._told = "no answer", -_REFRESH
        self._consumer = topic.client("Consumer", self._troubled, _DEFAULTS, _FIXED)

    def batches(self) -> Batches:
        resumed = bool(self._done)
        with closing(self._consumer), blame(str(self._topic), self.ledger):
            for messages in self._messages():
                yield self._parsed(self._parser.feed(self._joined(messages)))
            if self._unparsed:
                yield self._parsed(self._parser.finish())
        if self.ledger.skipped_files or not resumed:
            self.ledger.require_records(f"{self._topic}: holds no flows")

    def position(self) -> dict[str, Any]:
        ours = {"offsets": self._done, "header": self._header.decode("latin-1")}
        return {f"topic {self._topic.name}": ours}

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
        name, consumer, Partition = self._topic.name, self._consumer, self._library.TopicPartition
        try:
            described = consumer.list_topics(name, _ANSWER).topics[name]
            if described.error:
                self._troubled(described.error.str())
                return False
            ranges = {
                number: consumer.get_watermark_offsets(Partition(name, number), _ANSWER)
                for number in described.partitions.keys() - self._ends.keys()
            }
        except self._library.KafkaException:
            return False
        if None in ranges.values():
            return False
        for number, (low, high) in ranges.items():
            if not low <= (wanted := self._next.get(number, low)) <= high:
                fate = "were deleted unread" if wanted < low else "are gone; was it made anew?"
                span = f"offsets {min(wanted, high)} to {max(wanted, low) - 1}"
                self._notify(f"{self._topic}: {span} of partition {number} {fate}")
                wanted = low
            self._next[number], self._ends[number] = wanted, high
            self._merge.behind.add(number)
            consumer.incremental_assign([Partition(name, number, wanted)])
        return True

    def _take(self, event: Any) -> bool:
        """Whether it was a sign of life."""
        partition, error, codes = event.partition(), event.error(), self._library.KafkaError
        if error is None and (self._follows or event.offset() < self._ends[partition]):
            text = event.value() or b""
            self._merge.add(Message(event.timestamp()[1], partition, event.offset(), text))
            self._next[partition] = event.offset() + 1
        elif error is None or error.code() == codes._PARTITION_EOF:
            self._merge.behind.discard(partition)
        elif error.fatal():
            raise InputError(self._topic.redacted(error.str()))
        elif error.code() == codes._AUTO_OFFSET_RESET and partition in self._ends:
            gone = self._library.TopicPartition(self._topic.name, partition)
            self._consumer.incremental_unassign([gone])
            del self._ends[partition]
            self._assign()
        else:
            self._troubled(self._topic.redacted(error.str()))
            return False
        return True

    def _joined(self, messages: Iterable[Message]) -> bytes:
        texts = []
        for message in messages:
            texts.append(text := message.text.removesuffix(b"\n") + b"\n")
            self._lines += text.count(b"\n")
            self._unparsed.append((self._lines, message))
        return b"".join(texts)

    def _parsed(self, frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
        """An offset moves on only when the parser has let go of the whole message."""
        batch = pl.concat([QUIET, *frames], how="diagonal")
        lines = self._parser.lines
        while self._unparsed and self._unparsed[0][0] <= lines:
            _, message = self._unparsed.popleft()
            self._done[message.partition] = message.offset + 1
        self._header = self._parser.header or self._header
        return batch

    def _troubled(self, message: str) -> None:
        self._trouble = message
        if self._follows and time.monotonic() > self._told + _REFRESH:
            self._told = time.monotonic()
            self._notify(f"{self._topic}: {message}; still trying")
