"""Against librdkafka's mock cluster, or the broker that EDDYLINE_TEST_KAFKA=HOST:PORT names."""

import json
import os
import socket
import socketserver
import threading
import uuid
from contextlib import closing
from itertools import islice
from pathlib import Path

import confluent_kafka as kafka
import pytest

from eddyline import InputError
from eddyline.formats.request import Request
from eddyline.run.kafka import Topic, TopicReader, TopicSink, source
from eddyline.run.kafka.merge import Merge, Message

KEPT = "--state", "state", "--scores", "s.csv", "--incidents", "i.jsonl"
FLOW = {"ts": 1.5, "id.orig_h": "10.0.0.1", "id.resp_h": "10.0.0.2", "conn_state": "SF"}


class Cluster:
    def __init__(self):
        real = os.environ.get("EDDYLINE_TEST_KAFKA")
        settings = {"bootstrap.servers": real} if real else {"test.mock.num.brokers": 1}
        self.producer = kafka.Producer(settings | {"log_level": 0})
        [broker, *_] = self.producer.list_topics(timeout=30).brokers.values()
        self.address = f"{broker.host}:{broker.port}"

    def topic(self):
        name = f"eddyline-test-{uuid.uuid4().hex}"
        while not self.partitions(name):
            pass
        return name, f"kafka://{self.address}/{name}"

    def partitions(self, topic):
        return len(self.producer.list_topics(topic, 30).topics[topic].partitions)

    def send(self, topic, texts, partitions=1):
        for number, text in enumerate(texts):
            self.producer.produce(topic, text, partition=number % partitions, timestamp=number + 1)
        assert not self.producer.flush(30)


@pytest.fixture(scope="module")
def cluster():
    return Cluster()


def reader(url, position, notices, follows=False):
    return TopicReader(Topic.at(url, {}), Request(), position, notices.append, follows)


def uids(batches):
    return [uid for records in batches if len(records) for uid in records["uid"]]


def test_one_partition_in_several_runs_equals_the_file(cluster, log, detect, unbroken):
    name, url = cluster.topic()
    for texts in [log.header, *log.lines[:3000]], [], log.lines[3000:]:
        cluster.send(name, map(bytes.rstrip, texts))
        detect(url, *KEPT)
    assert (Path("s.csv").read_text(), Path("i.jsonl").read_text()) == unbroken


def test_each_record_counts_once_wherever_the_reader_is_stopped(cluster, monkeypatch):
    monkeypatch.setattr(source, "_BATCH", 100)
    name, url = cluster.topic()
    texts = [json.dumps(FLOW | {"uid": f"C{number:04}"}) for number in range(2000)]
    cluster.send(name, [*texts, None, b"\xff{"], cluster.partitions(name))
    position, seen = {}, []
    for _ in range(2):
        with closing((topic := reader(url, position, [])).batches()) as batches:
            seen += uids(islice(filter(len, batches), 1))
            position = json.loads(json.dumps(topic.position()))
    assert 0 < len(seen) < 2000
    seen += uids(reader(url, position, []).batches())
    assert sorted(seen) == [f"C{number:04}" for number in range(2000)]


def test_a_header_that_came_alone_outlasts_a_restart(cluster, log):
    name, url = cluster.topic()
    cluster.send(name, [log.header])
    with closing((topic := reader(url, {}, [], follows=True)).batches()) as batches:
        next(_ for _ in batches if topic.ledger.framing)
    cluster.send(name, log.lines[:5])
    assert uids(reader(url, topic.position(), []).batches()) == log.uids[:5]


@pytest.mark.parametrize("junk", ["junk", '{"event": "other"}'])
@pytest.mark.parametrize("count", [1, 11_000])
def test_junk_cannot_wedge_a_topic_that_has_held_flows(cluster, junk, count):
    name, url = cluster.topic()
    position, seen = {}, []
    first, last = (json.dumps(FLOW | {"uid": uid}) for uid in ("first", "last"))
    for texts in [first], [junk] * count, [junk] * count + [last]:
        cluster.send(name, texts)
        seen += uids((topic := reader(url, position, [])).batches())
        position = json.loads(json.dumps(topic.position()))
        assert topic.ledger.rejected + topic.ledger.skipped == texts.count(junk)
    assert seen == ["first", "last"]


def test_a_table_keeps_its_types_and_waits_for_no_second_sample(cluster):
    name, url = cluster.topic()
    cluster.send(name, ["size,kind", "1,a", "2,b"])
    [before] = filter(len, (topic := reader(url, {}, [])).batches())
    cluster.send(name, ["3,4"])
    with closing(reader(url, topic.position(), [], follows=True).batches()) as batches:
        after = next(filter(len, islice(batches, 600)))
    assert (after.schema, after.rows()) == (before.schema, [(3, "4")])


def test_a_rejection_names_its_partition_and_offset(cluster, log):
    name, url = cluster.topic()
    cluster.send(name, [log.text(0, 5)])
    list((first := reader(url, {}, [])).batches())
    cluster.send(name, [log.body(5, 8), log.lines[8] + b"junk\n" + log.lines[9], b"junk"])
    assert uids((topic := reader(url, first.position(), [])).batches()) == log.uids[5:10]
    assert [found[:2] for found in topic.ledger.rejections] == [(f"{url}[0]", 2), (f"{url}[0]", 3)]


def test_partitions_merge_by_time_but_keep_their_own_order():
    merge = Merge()
    merge.behind |= {0, 1}
    for offset, time in enumerate([1, 5, 4, 9]):
        merge.add(Message(time, 0, offset, b""))
    assert not list(merge.release(everything=False))
    merge.add(Message(6, 1, 0, b""))
    assert [message.time for message in merge.release(everything=False)] == [1, 5, 4, 6]
    merge.behind.discard(1)
    assert [message.time for message in merge.release(everything=False)] == [9]


def test_offsets_that_the_topic_no_longer_has_are_reported(cluster, log):
    name, url = cluster.topic()
    cluster.send(name, [log.text(0, 5)])
    position = {f"topic {name}": {"offsets": {"0": 70}}}
    assert uids(reader(url, position, notices := []).batches()) == log.uids[:5]
    assert ["offsets 1 to 69 of partition 0 are gone" in notice for notice in notices] == [True]


def test_incidents_reach_a_topic_under_their_ids(cluster, log, detect, unbroken):
    name, url = cluster.topic()
    Path("conn.log").write_bytes(log.text())
    Path("c.toml").write_text(f'kafka.sasl.password = "hush"\n[outputs.bus]\nto = "{url}"')
    detect("conn.log", "--state", "state", "--config", "c.toml")
    expected = {json.loads(line)["id"]: line for line in unbroken[1].splitlines()}
    settings = {"bootstrap.servers": cluster.address, "group.id": "test"}
    with closing(kafka.Consumer(settings)) as consumer:
        consumer.assign([kafka.TopicPartition(name, p, 0) for p in range(cluster.partitions(name))])
        found = consumer.consume(len(expected), 30)
    assert {message.key().decode(): message.value().decode() for message in found} == expected
    assert b"hush" not in Path("state/state.sqlite").read_bytes()


def test_a_broker_that_is_down_is_an_error(detect, monkeypatch):
    monkeypatch.setattr(source, "PATIENCE", 0.3)
    monkeypatch.setattr(source, "_ANSWER", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"kafka://127.0.0.1:{deaf.getsockname()[1]}/flows"
        with pytest.raises(InputError, match=r"/flows: .*refused"):
            detect(url)
        with pytest.raises(OSError, match="refused"):
            TopicSink(Topic.at(url, {}), timeout=0.3).send("a", "{}")


def test_a_broker_that_hangs_up_is_reported_while_following(eventually):
    """As one that speaks only TLS does."""

    class HangUp(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(4096)

    with socketserver.TCPServer(("127.0.0.1", 0), HangUp) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url, notices = f"kafka://127.0.0.1:{server.server_address[1]}/flows", []
        with closing(reader(url, {}, notices, follows=True).batches()) as batches:
            eventually(lambda: next(batches).is_empty() and notices)
        server.shutdown()
    assert "security.protocol" in notices[0]


def test_settings_pass_through_and_secrets_stay_out_of_errors(cluster, detect):
    Path("c.toml").write_text('[kafka]\nsasl.password = "hush"\n"security.protocol" = "hush"')
    with pytest.raises(InputError, match=r'"\*\*\*" for .* "security.protocol"'):
        detect(cluster.topic()[1], "--config", "c.toml")
    with pytest.raises(InputError, match="credentials") as error:
        detect(f"kafka://me:hush@{cluster.address}/flows")
    assert "hush" not in str(error.value)
