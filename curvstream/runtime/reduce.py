"""A worker in a Kafka consumer group, which turns raw flows into summaries on a second topic.

Summaries and the offsets that they cover are one transaction, which the broker refuses from a worker that has lost
its place in the group. So each flow is in exactly one committed summary, wherever a worker dies.
"""

import json
import logging
import threading
import time
import uuid
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition, errors

from curvstream.errors import InputError, RunError
from curvstream.formats.decoder import Decoder
from curvstream.graph.relay import Stamp
from curvstream.graph.summary import drain
from curvstream.graph.tally import Tally
from curvstream.graph.watermark import RECENT
from curvstream.runtime.summary_topic import pack
from curvstream.settings import Settings
from curvstream.sources.kafka import client_options, connect, parse_url

log = logging.getLogger(__name__)

_DECODE_AT = 20_000  # messages
_MAX_LINKS = 500_000
_REFUSALS = (errors.AuthorizationError, errors.UnsupportedVersionError, errors.MessageSizeTooLargeError)


@dataclass
class _Work:
    """What has been read of one partition since its last commit."""

    committed: int | None
    reached: int | None
    tally: Tally
    messages: list[bytes] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    since: float = field(default_factory=time.time)


class _Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """The worker's partitions, with the generation of the group that gave them. Kafka's thread sets both at once."""

    def __init__(self, consumer: KafkaConsumer) -> None:
        self._consumer = consumer
        self.held: tuple[Any, frozenset[TopicPartition]] = (None, frozenset())

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self.held = (self._consumer.group_metadata(), frozenset(assigned))
        log.info("assigned", extra={"partitions": sorted(partition.partition for partition in assigned)})

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self.held = (None, frozenset())


class Reducer:
    """Partition i of the source goes to partition i of the sink, every `every` seconds, until `stopping` is set."""

    def __init__(self, source: str, sink: str, group: str, every: int, timeout: int, settings: Settings) -> None:
        (brokers, self._source), (sink_brokers, self._sink) = parse_url(source), parse_url(sink)
        if set(brokers) != set(sink_brokers) or self._source == self._sink:
            raise InputError("--source and --sink must be two topics at the same brokers")
        self._brokers, self.stopping = brokers, threading.Event()
        self._options = client_options(brokers, settings) | {
            "allow_auto_create_topics": False,
            "metrics_enabled": False,
        }
        self._group, self._every, self._timeout_ms, self._settings = group, every, timeout * 1000, settings
        self._name = f"{group}-{uuid.uuid4().hex}"
        self._decoder = Decoder(settings, self._source)
        self._work: dict[TopicPartition, _Work] = {}

    def run(self) -> None:
        self._check_topics()
        consumer = KafkaConsumer(
            **self._options,
            group_id=self._group,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            session_timeout_ms=self._timeout_ms,
            heartbeat_interval_ms=self._timeout_ms // 10,
            request_timeout_ms=max(30_000, self._timeout_ms + 5000),
            fetch_max_wait_ms=100,
            max_poll_records=2000,
        )
        membership = _Membership(consumer)
        consumer.subscribe([self._source], listener=membership)
        with closing(consumer):
            while not self.stopping.is_set():
                try:
                    self._session(consumer, membership)
                except (*_REFUSALS, errors.InvalidSessionTimeoutError, errors.InvalidTransactionTimeoutError) as error:
                    raise RunError(f"Kafka refuses this worker: {error}") from None
                except errors.KafkaError as error:
                    log.warning("going back to the committed offsets", extra={"cause": str(error)})
                    self._work = {}
                    self.stopping.wait(0.5)

    def _check_topics(self) -> None:
        with closing(connect(client_options(self._brokers, self._settings))) as admin:
            topics = {topic["name"]: topic for topic in admin.describe_topics([self._source, self._sink])}
        for name, topic in topics.items():
            if topic["error_code"]:
                raise InputError(f"cannot use the topic {name}: {errors.for_code(topic['error_code']).__name__}")
        self._require_room(*(len(topics[name]["partitions"]) for name in (self._source, self._sink)))

    def _require_room(self, sources: int, sinks: int) -> None:
        if sinks < sources:
            raise InputError(f"{self._sink} has {sinks} partitions; give it {sources}, as {self._source} has")

    def _session(self, consumer: KafkaConsumer, membership: _Membership) -> None:
        """Work until stopped or a request fails. A new producer first aborts what the last one left open."""
        producer = KafkaProducer(**self._options, transactional_id=self._name, transaction_timeout_ms=self._timeout_ms)
        try:
            producer.init_transactions()
            while not self.stopping.is_set():
                self._read(consumer, membership)
                self._commit(consumer, producer, *membership.held)
        finally:
            producer.close(timeout=1)

    def _read(self, consumer: KafkaConsumer, membership: _Membership) -> None:
        deadline = time.monotonic() + self._every
        while time.monotonic() < deadline and not self.stopping.is_set():
            for partition, records in consumer.poll(timeout_ms=100).items():
                if work := self._work.get(partition):
                    # After a rebalance the consumer may start again from the committed offset.
                    reached = work.reached or 0
                    work.messages += [record.value or b"" for record in records if record.offset >= reached]
                    work.reached = max(reached, records[-1].offset + 1)
                    if len(work.messages) >= _DECODE_AT:
                        self._decode(work)
            for partition in (membership.held[1] & consumer.assignment()) - self._work.keys():
                self._begin(consumer, partition)
            if sum(len(work.tally) for work in self._work.values()) > _MAX_LINKS:
                return

    def _begin(self, consumer: KafkaConsumer, partition: TopicPartition) -> None:
        first = consumer.beginning_offsets([partition])[partition]
        saved = consumer.committed(partition, metadata=True, timeout_ms=self._timeout_ms)
        offset = saved.offset if saved else None
        if saved and saved.offset < first:
            log.error("messages expired unread", extra={"partition": partition.partition, "count": first - offset})
        if saved and saved.metadata and not self._decoder.layout:
            self._decoder = Decoder(self._settings, self._source, json.loads(saved.metadata))
        consumer.seek(partition, max(first, offset or 0))
        self._work[partition] = _Work(offset, offset, Tally(self._settings.step_seconds))

    def _decode(self, work: _Work) -> None:
        if not work.messages:
            return
        batch = self._decoder.messages(work.messages)
        if batch.rejected:
            log.warning("rejected records", extra={"count": batch.rejected, "example": str(batch.examples[0])})
        work.tally.add(batch.flows)
        work.messages, work.times = [], [*work.times, *batch.flows["time"].tail(RECENT)][-RECENT:]

    def _commit(
        self, consumer: KafkaConsumer, producer: KafkaProducer, member: Any, held: frozenset[TopicPartition]
    ) -> None:
        # Work on a partition is void if another worker has committed some of it meanwhile.
        self._work = {
            partition: work
            for partition, work in self._work.items()
            if partition in held and consumer.committed(partition, timeout_ms=self._timeout_ms) == work.committed
        }
        partitions = len(consumer.partitions_for_topic(self._source))
        messages, offsets, now = [], {}, time.time()
        for partition, work in self._work.items():
            fresh = work.reached != work.committed
            end, position = consumer.highwater(partition), consumer.position(partition, timeout_ms=0)
            waited = now - work.since >= self._every
            idle = not fresh and waited and end is not None and position is not None and position >= end
            if fresh or idle:
                self._decode(work)
                stamp = Stamp(partitions, work.since if idle else now, idle)
                packed = pack(drain(work.tally, self._settings), work.times, stamp, self._settings)
                messages += [(partition.partition, message) for message in packed]
                if fresh:
                    offsets[partition] = work.reached
                work.committed, work.times, work.since = work.reached, [], now
        if not messages:
            return
        self._require_room(partitions, len(producer.partitions_for(self._sink)))
        producer.begin_transaction()
        for number, message in messages:
            producer.send(self._sink, message, partition=number)
        if offsets:
            # The format and header go with the offsets, for a worker that takes over mid-stream.
            header = json.dumps(self._decoder.state)
            positions = {partition: OffsetAndMetadata(offset, header, -1) for partition, offset in offsets.items()}
            producer.send_offsets_to_transaction(positions, member)
        producer.commit_transaction()
