"""Partitions, which arrive in long runs when there is a backlog, as one stream in time order."""

import heapq
import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

_CAPACITY = 200_000


class Message(NamedTuple):
    time: int  # Kafka's timestamp
    partition: int
    offset: int
    text: bytes  # whole lines


class Merge:
    """A message waits until no partition that has a backlog can still bring an earlier one."""

    def __init__(self) -> None:
        self._waiting: dict[int, deque[Message]] = {}
        self.behind: set[int] = set()  # partitions whose end has not been seen

    def add(self, message: Message) -> None:
        self._waiting.setdefault(message.partition, deque()).append(message)
        self.behind.add(message.partition)

    def release(self, everything: bool) -> Iterator[Message]:
        """Each partition keeps its own order, whatever its timestamps."""
        queues = self._waiting
        excess = math.inf if everything else sum(map(len, queues.values())) - _CAPACITY
        starved = any(not queues.get(partition) for partition in self.behind)
        heads = [queue[0] for queue in queues.values() if queue]
        heapq.heapify(heads)
        while heads and (excess > 0 or not starved):
            yield (message := heapq.heappop(heads))
            excess -= 1
            (queue := queues[message.partition]).popleft()
            if queue:
                heapq.heappush(heads, queue[0])
            else:
                starved |= message.partition in self.behind
