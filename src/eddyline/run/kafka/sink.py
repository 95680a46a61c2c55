"""A topic as an output."""

from functools import partial

from confluent_kafka import KafkaError, KafkaException, Producer

from eddyline.run.kafka.topic import Topic


class TopicSink:
    def __init__(self, topic: Topic, timeout: float) -> None:
        self._topic, self._trouble = topic, ""
        defaults = {"enable.idempotence": True, "linger.ms": 0}
        fixed = {"acks": "all", "message.timeout.ms": round(1000 * timeout)}
        self._connect = partial(topic.client, Producer, self._troubled, defaults, fixed)
        self._producer = self._connect()

    def send(self, id: str, json: str) -> None:
        self._trouble = ""
        if error := self._deliver(id, json):
            self._producer = self._connect()  # some errors leave a producer useless
            raise OSError(self._trouble or self._topic.redacted(error.str()))

    def _deliver(self, id: str, json: str) -> KafkaError | None:
        reports: list[KafkaError | None] = []
        try:
            self._producer.produce(
                self._topic.name, json, id, on_delivery=lambda error, _: reports.append(error)
            )
            while not reports:
                self._producer.poll(0.1)
        except KafkaException as refusal:
            reports.append(refusal.args[0])
        return reports[0]

    def _troubled(self, message: str) -> None:
        self._trouble = message
