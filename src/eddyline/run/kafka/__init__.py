"""A Kafka topic as a source of records, or as an output."""

from eddyline.extras import needing

with needing("kafka"):
    from eddyline.run.kafka.sink import TopicSink
    from eddyline.run.kafka.source import TopicReader
    from eddyline.run.kafka.topic import Topic

__all__ = ["Topic", "TopicReader", "TopicSink"]
