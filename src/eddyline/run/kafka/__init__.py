"""Kafka, through confluent-kafka: a topic as a source, and what an output shares with it."""
