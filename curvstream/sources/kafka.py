"""A Kafka topic. Offsets live in the daemon's state and no group is joined, so slow work causes no rebalance."""

import logging
import re
import ssl
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition, errors

from curvstream.errors import InputError, RunError
from curvstream.formats.decoder import Decoder
from curvstream.settings import Settings
from curvstream.sources.kafka_batches import batch_consumer
from curvstream.sources.live import LINGER, SUMMARY_MARK, Activity, Chunk, Source

log = logging.getLogger(__name__)

MAX_MESSAGES = 200_000
MAX_BYTES = 64 << 20
SURVEY_EVERY = 5  # seconds between looks at the topic's partitions


def parse_url(url: str) -> tuple[list[str], str]:
    """The brokers and the topic of `kafka://host:port,host:port/topic`."""
    broker = r"(?:[\w.-]+|\[[\w:.%]+\])(?::\d{1,5})?"
    found = re.fullmatch(rf"kafka://({broker}(?:,{broker})*)/([\w.-]{{1,249}})/?", url, re.ASCII | re.IGNORECASE)
    if not found:
        raise InputError("a Kafka URL is kafka://HOST:PORT/TOPIC, with commas between several brokers")
    return found[1].split(","), found[2]


def client_options(brokers: list[str], settings: Settings) -> dict[str, Any]:
    """What any kafka-python client needs to reach the cluster."""
    options: dict[str, Any] = {
        "bootstrap_servers": brokers,
        "client_id": "curvstream",
        "reconnect_backoff_max_ms": 2000,
    }
    if settings.kafka_tls or settings.kafka_ca_file or settings.kafka_cert_file:
        try:
            context = ssl.create_default_context(cafile=settings.kafka_ca_file)
            if settings.kafka_cert_file:
                context.load_cert_chain(settings.kafka_cert_file, password="")
        except OSError as error:
            raise InputError(f"cannot load kafka_ca_file or kafka_cert_file as unencrypted PEM: {error}") from None
        options |= {"security_protocol": "SSL", "ssl_context": context}
    if settings.kafka_password:
        options |= {
            "security_protocol": "SASL_SSL" if "ssl_context" in options else "SASL_PLAINTEXT",
            "sasl_mechanism": settings.kafka_sasl,
            "sasl_plain_username": settings.kafka_username,
            "sasl_plain_password": settings.kafka_password.get_secret_value(),
        }
    return options


def connect(options: dict[str, Any]) -> KafkaAdminClient:
    """Wait for a cluster that is down, but give up on one that refuses us."""
    refusals: list[str] = []

    def note_refusal(record: logging.LogRecord) -> bool:
        # kafka-python raises the same timeout whatever the cause, which it only logs.
        refusals.extend(re.findall(r"(?:\w*Sasl\w+Error|CERTIFICATE_VERIFY_FAILED)[^(]*", record.getMessage()))
        return True

    logger = logging.getLogger("kafka.net.manager")
    logger.addFilter(note_refusal)
    try:
        return KafkaAdminClient(**options, bootstrap_timeout_ms=5000)
    except errors.KafkaTimeoutError:
        if refusals:
            raise RunError(f"cannot log in to Kafka ({refusals[-1].strip()}); check the kafka_* settings") from None
    finally:
        logger.removeFilter(note_refusal)
    log.warning("waiting for Kafka", extra={"brokers": options["bootstrap_servers"]})
    # One endless attempt, since each client that fails leaves a thread behind.
    return KafkaAdminClient(**options, bootstrap_timeout_ms=None)


class KafkaSource(Source):
    """Every partition of one topic, whose messages hold flows or the summaries that `reduce` writes."""

    def __init__(self, url: str, settings: Settings) -> None:
        super().__init__("expired")
        brokers, self._topic = parse_url(url)
        self.key = f"kafka:{self._topic}"
        self._options = client_options(brokers, settings)
        self._settings = settings
        self._topic_id: str | None = None
        self._offsets: dict[str, int] = {}  # of the next message to hand on, by partition
        self._troubles: list[tuple[str, str]] = []

    def read(self, position: Any) -> Iterator[Chunk]:
        if position:
            self._topic_id, self._offsets = position["topic_id"], dict(position["offsets"])
        decoder = Decoder(self._settings, state=position and position["decoder"])
        decoder.unit = "near offset"
        activity, surveyed = Activity(self._settings.idle_after), -float("inf")
        with connect(self._options) as admin, self._consumer() as consumer:
            while not self.stopping.is_set():
                if not self.connected or time.monotonic() - surveyed > SURVEY_EVERY:
                    self.connected, surveyed = self._survey(admin, consumer), time.monotonic()
                messages, reached = self._gather(consumer)
                chunks = [self._chunk(decoder, name, values, reached[name]) for name, values in messages.items()]
                awaited = activity.awaited(self._offsets, self._behind(consumer), chunks)
                chunks.append(Chunk(position=self._position(decoder), troubles=self._troubles))
                self._troubles = []
                for chunk in chunks:
                    chunk.awaited = awaited if self._offsets else None
                    yield chunk

    def _chunk(self, decoder: Decoder, name: str, values: list[bytes], reached: int) -> Chunk:
        chunk = Chunk(partition=name)
        if values[0].startswith(SUMMARY_MARK):
            chunk.summaries = values
        else:
            decoder.name, decoder.line = f"partition {name}", reached - len(values) - 1
            with self.decoding():
                chunk.batch = decoder.messages(values)
        self._offsets[name] = reached
        chunk.position = self._position(decoder)
        return chunk

    def _position(self, decoder: Decoder) -> dict[str, Any]:
        return {"topic_id": self._topic_id, "offsets": dict(self._offsets), "decoder": decoder.state}

    def _consumer(self) -> KafkaConsumer:
        return batch_consumer(
            **self._options,
            bootstrap_timeout_ms=None,
            enable_auto_commit=False,
            auto_offset_reset="none",
            allow_auto_create_topics=False,
            isolation_level="read_committed",
            metrics_enabled=False,
            fetch_max_wait_ms=100,
            max_poll_records=100,
        )

    def _survey(self, admin: KafkaAdminClient, consumer: KafkaConsumer) -> bool:
        """Take on the partitions that are new. False while the topic cannot be reached."""
        try:
            [topic] = admin.describe_topics([self._topic])
            if topic["error_code"]:
                raise errors.for_code(topic["error_code"])()
            if self._offsets and topic["topic_id"] != self._topic_id:
                self._troubles.append(("lost", f"Topic {self._topic} was replaced; it is read from its start."))
                self._offsets = dict.fromkeys(self._offsets.keys() & map(str, range(len(topic["partitions"]))), 0)
                consumer.unsubscribe()
            self._topic_id = topic["topic_id"]
            partitions = [TopicPartition(self._topic, number) for number in range(len(topic["partitions"]))]
            if set(partitions) != consumer.assignment():
                latest = self._settings.kafka_start == "latest" and not self._offsets
                start = consumer.end_offsets if latest else consumer.beginning_offsets
                # One at a time: asked for several, kafka-python fails on any whose leader it does not know yet.
                new = [partition for partition in partitions if str(partition.partition) not in self._offsets]
                self._offsets |= {str(partition.partition): start([partition])[partition] for partition in new}
                consumer.assign(partitions)
                for partition in partitions:
                    consumer.seek(partition, self._offsets[str(partition.partition)])
        except errors.KafkaError as error:
            self._judge(error)
            return False
        return True

    def _gather(self, consumer: KafkaConsumer) -> tuple[dict[str, list[bytes]], dict[str, int]]:
        """Each partition's next messages, and the offset that follows them."""
        messages: dict[str, list[bytes]] = defaultdict(list)
        reached: dict[str, int] = {}
        # Each partition's share is decoded by itself, so many partitions gather for longer, as does a backlog.
        deadline = time.monotonic() + min(5, LINGER * max(1, len(self._offsets) / 2, self.backlog / 50_000))
        count = size = 0
        try:
            while (left := deadline - time.monotonic()) > 0 and count < MAX_MESSAGES and size < MAX_BYTES:
                for partition, records in consumer.poll(timeout_ms=left * 1000).items():
                    values = [value for batch in records for value in batch.value]
                    messages[str(partition.partition)] += values
                    reached[str(partition.partition)] = records[-1].offset + 1
                    count, size = count + len(values), size + sum(map(len, values))
        except errors.OffsetOutOfRangeError as error:
            self._rejoin(consumer, dict.fromkeys(error.args[0]), reached)
        except errors.LogTruncationError as error:
            self._rejoin(consumer, error.divergent_offsets, reached)
        except errors.KafkaError as error:
            self._judge(error)
        return messages, reached

    def _rejoin(self, consumer: KafkaConsumer, lost: dict[TopicPartition, Any], reached: dict[str, int]) -> None:
        """Go on from where each partition's log parted from what we read, or the nearest offset that it has."""
        for partition, fork in lost.items():
            try:
                first, last = consumer.beginning_offsets([partition]), consumer.end_offsets([partition])
            except errors.KafkaError as error:
                self._judge(error)
                continue
            name = str(partition.partition)
            offsets = reached if name in reached else self._offsets
            wanted = offsets[name]
            offsets[name] = min(max(fork.offset if fork else wanted, first[partition]), last[partition])
            consumer.seek(partition, offsets[name])
            self.dropped["expired"] += max(0, offsets[name] - wanted)
            text = f"Partition {name} no longer has offset {wanted}; reading goes on from {offsets[name]}."
            self._troubles.append(("lost", text))

    def _behind(self, consumer: KafkaConsumer) -> set[str]:
        """The partitions that are not known to have been read to their end."""
        lags: dict[str, int | None] = dict.fromkeys(self._offsets)
        for partition in consumer.assignment():
            end, position = consumer.highwater(partition), consumer.position(partition, timeout_ms=0)
            if end is not None and position is not None:
                lags[str(partition.partition)] = max(0, end - position)
        self.backlog = sum(filter(None, lags.values()))
        return {name for name, lag in lags.items() if lag != 0}

    def _judge(self, error: errors.KafkaError) -> None:
        if not isinstance(error, errors.RetriableError):
            raise RunError(f"cannot read the Kafka topic {self._topic}: {error}") from None
        log.warning("waiting for the Kafka topic", extra={"topic": self._topic, "cause": str(error)})
