"""Has kafka-python hand over each record batch whole. An object for every message is nine tenths of its time.

This leans on its private parts, which is why the project pins its minor version. Fetching, checksums, codecs,
transactions and offsets all remain its own work.
"""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
from kafka import KafkaConsumer
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError
from kafka.record.default_records import DefaultRecord

from curvstream.compiled import Ints, compiled


def batch_consumer(**options: Any) -> KafkaConsumer:
    """A consumer whose records are batches: `value` is a list of messages, and `offset` is that of the last."""
    consumer = KafkaConsumer(**options)
    consumer._fetcher.PartitionRecords = _PartitionRecords
    return consumer


class _PartitionRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    def _unpack_records(self, partition: Any, records: Any, *deserializers: None) -> Any:
        batches = (_Batch(batch, self.fetch_offset) for batch in records)
        whole = SimpleNamespace(next_batch=lambda: next(batches, None))
        return super()._unpack_records(partition, whole, *deserializers)


class _Batch:
    """A record batch that seems to hold one record."""

    def __init__(self, batch: Any, wanted: int) -> None:
        self._batch, self._wanted = batch, wanted

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __next__(self) -> Any:
        return next(self._batch)  # a transaction's marker

    def __iter__(self) -> Iterator[DefaultRecord]:
        batch = self._batch
        records = iter(batch)  # this decompresses
        if batch.magic < 2 or batch.records_count < 4:
            found = [(record.offset, record.value or b"") for record in records if record.offset >= self._wanted]
            last, values = found[-1][0] if found else 0, [value for _, value in found]
        else:
            data = bytes(batch._buffer)
            spans = _spans(np.frombuffer(data, np.uint8), batch._pos, batch.records_count)
            if spans.shape[1] < batch.records_count:
                raise CorruptRecordError(f"the batch at offset {batch.base_offset} is malformed")
            first = np.searchsorted(spans[0], self._wanted - batch.base_offset)
            last, values = (
                batch.last_offset,
                [data[start:end] for start, end in zip(*spans[1:, first:].tolist(), strict=True)],
            )
        if values:
            yield DefaultRecord(0, last, 0, 0, None, values, [])


@compiled
def _spans(data: Ints, at: int, count: int) -> Ints:
    """Each record's offset within its batch, and where its value starts and ends. Stops at a malformed one."""
    spans = np.empty((3, min(count, len(data))), np.int64)
    for record in range(spans.shape[1]):
        length, at = _varint(data, at)
        end = at + length
        _, at = _varint(data, at + 1)  # the timestamp, after a byte of attributes
        spans[0, record], at = _varint(data, at)
        key, at = _varint(data, at)
        value, at = _varint(data, at + min(max(key, 0), len(data)))
        if not (at < end <= len(data) and value < end - at):
            return spans[:, :record]
        spans[1, record], spans[2, record], at = at, at + max(value, 0), end
    return spans[:, :]


@compiled
def _varint(data: Ints, at: int) -> tuple[int, int]:
    """A zigzag number, and the place after it."""
    value = 0
    for shift in range(0, 70, 7):
        if at >= len(data):
            break
        byte, at = int(data[at]), at + 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return (value >> 1) ^ -(value & 1), at
