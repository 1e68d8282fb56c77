import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from curvstream.errors import InputError, RunError
from curvstream.settings import Settings
from curvstream.sources import kafka as source
from curvstream.sources.kafka import KafkaSource, parse_url
from curvstream.sources.kafka_batches import _spans, batch_consumer
from tests.live import Reader, as_lines
from tests.services import PASSWORD, USER, wait_until

pytestmark = pytest.mark.xdist_group("kafka")


def messages(first, last):
    return as_lines({"time": time, "src": "a", "dst": "b"} for time in range(first, last))


def read(url, position=None, **settings):
    return Reader(KafkaSource(url, Settings(idle_after=1, **settings)), position)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(source, "LINGER", 0.05)
    monkeypatch.setattr(source, "SURVEY_EVERY", 0.2)


def test_urls():
    assert parse_url("kafka://a:1,[::1]:2,c/flows.v1") == (["a:1", "[::1]:2", "c"], "flows.v1")
    for url in "kafka://a:1", "kafka:///topic", "kafka://a:x/topic", "kafka://a/b/c":
        with pytest.raises(InputError, match="HOST:PORT/TOPIC"):
            parse_url(url)


def test_every_codec_and_partition_is_read_once_across_a_restart(kafka):
    topic = kafka.topic(4)
    for partition, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        producer = KafkaProducer(bootstrap_servers=kafka.address, compression_type=codec)
        for message in messages(100 * partition, 100 * partition + 100):
            producer.send(topic, message, partition=partition)
        producer.close()
    with read(kafka.url(topic)) as first:
        assert sorted(first.take(400)) == list(range(400))
    kafka.send(topic, [b"\xff junk", b"", *messages(400, 410)], partition=2)
    with read(kafka.url(topic), first.position) as second:
        assert second.take(10) == list(range(400, 410))
    assert sum(chunk.batch.rejected for chunk in second.chunks) == 1


def test_whole_batches_hold_what_kafka_python_finds_one_by_one(kafka):
    topic, rng = kafka.topic(), random.Random(0)
    producer = KafkaProducer(bootstrap_servers=kafka.address, linger_ms=1000, batch_size=50_000)
    for _ in range(1000):
        key, value = (
            rng.choice([None, b"", rng.randbytes(rng.randrange(20_000 if rng.random() < 0.05 else 200))]) for _ in "kv"
        )
        headers = [("name", b"value")] * rng.randrange(3)
        producer.send(topic, value, key or b"k" * (value is None) or None, headers, timestamp_ms=rng.randrange(2**40))
    producer.close()

    def values(make, start):
        with make(bootstrap_servers=kafka.address) as consumer:
            consumer.assign([partition := TopicPartition(topic, 0)])
            consumer.seek(partition, start)
            found = []
            while consumer.position(partition) < 1000:
                found += [record.value or b"" for record in consumer.poll(1000).get(partition, [])]
            return found

    for start in 0, 333:
        batches = values(batch_consumer, start)
        assert len(batches) < 100
        assert [value for batch in batches for value in batch] == values(KafkaConsumer, start)


@given(st.binary(max_size=60), st.integers(0, 100))
def test_a_malformed_batch_gives_no_span_outside_itself(data, count):
    _, starts, ends = _spans(np.frombuffer(data, np.uint8), 0, count)
    assert ((starts >= 0) & (starts <= ends) & (ends <= len(data))).all()


def test_an_idle_partition_is_given_up_and_all_are_awaited_when_the_feed_resumes(kafka):
    topic = kafka.topic(2)
    with read(kafka.url(topic)) as reader:
        reader.wait(
            lambda: kafka.send(topic, messages(0, 1), 0) or (reader.times and reader.chunks[-1].awaited == {"0"})
        )
        reader.wait(lambda: reader.chunks[-1].awaited == frozenset())
        kafka.send(topic, messages(7, 8), 0)
        reader.wait(lambda: 7 in reader.times)
    busy = [chunk for chunk in reader.chunks if chunk.usable]
    assert busy[0].awaited == busy[-1].awaited == {"0", "1"}


def test_it_waits_for_the_topic_and_takes_on_new_partitions(kafka):
    with read(kafka.url("comes-later")) as reader:
        reader.take(0)
        assert not reader.source.connected
        kafka.send(kafka.topic(name="comes-later"), messages(0, 5))
        reader.take(5)
        kafka.admin.create_partitions({"comes-later": 2})
        kafka.admin.wait_for_topics(["comes-later"])
        producer = KafkaProducer(bootstrap_servers=kafka.address)
        producer.send("comes-later", messages(5, 6)[0], partition=1)
        producer.close()
        assert reader.take(6) == list(range(6))


def test_offsets_that_fell_out_of_retention_are_a_reported_gap(kafka):
    topic = kafka.topic()
    kafka.send(topic, messages(0, 10))
    with read(kafka.url(topic)) as first:
        first.take(10)
    kafka.send(topic, messages(10, 50))
    kafka.admin.delete_records({TopicPartition(topic, 0): 40})
    with read(kafka.url(topic), first.position) as second:
        assert second.take(10) == list(range(40, 50))
    assert second.troubles == ["lost"]
    assert second.source.dropped == {"expired": 30}


def test_a_topic_that_was_replaced_is_read_from_its_start(kafka):
    topic = kafka.topic()
    kafka.send(topic, messages(0, 10))
    with read(kafka.url(topic)) as first:
        first.take(10)
    kafka.admin.delete_topics([topic])
    wait_until(lambda: topic not in kafka.admin.list_topics())
    producer = KafkaProducer(bootstrap_servers=kafka.address)
    producer.send(kafka.topic(name=topic), b"".join(messages(100, 120)))
    producer.close()
    with read(kafka.url(topic), first.position) as second:
        assert second.take(20) == list(range(100, 120))
    assert second.troubles == ["lost"]


def test_only_committed_transactions_are_read_and_their_markers_are_no_backlog(kafka):
    topic = kafka.topic()
    producer = KafkaProducer(bootstrap_servers=kafka.address, transactional_id=topic)
    producer.init_transactions()
    for time, end in (1, producer.abort_transaction), (2, producer.commit_transaction):
        producer.begin_transaction()
        producer.send(topic, messages(time, time + 1)[0]).get()
        end()
    producer.close()
    with read(kafka.url(topic)) as reader:
        assert reader.take(1) == [2]
        reader.wait(lambda: reader.chunks[-1].awaited == frozenset())


def test_it_can_start_from_the_latest(kafka):
    topic = kafka.topic()
    kafka.send(topic, messages(0, 10))
    with read(kafka.url(topic), kafka_start="latest") as reader:
        reader.wait(lambda: reader.source.connected)
        kafka.send(topic, messages(10, 12))
        assert reader.take(2) == [10, 11]


def test_tls_and_sasl(kafka):
    topic = kafka.topic()
    kafka.send(topic, messages(0, 3))
    url = f"kafka://{kafka.secure_address}/{topic}"
    login = dict(kafka_sasl="plain", kafka_username=USER, kafka_password=PASSWORD, kafka_ca_file=kafka.certificate)  # noqa: C408
    with read(url, **login) as reader:
        assert reader.take(3) == [0, 1, 2]
    for change, cause in [
        ({"kafka_password": "wrong-secret"}, "Invalid username or password"),
        ({"kafka_ca_file": None, "kafka_tls": True}, "CERTIFICATE_VERIFY_FAILED"),
    ]:
        with pytest.raises(RunError, match=cause) as refusal:
            next(KafkaSource(url, Settings(**login | change)).read(None))
        assert "secret" not in str(refusal.value)
