import socket
import struct
import threading
import time

import pytest

from curvstream.errors import RunError
from curvstream.settings import Settings
from curvstream.sources import udp
from curvstream.sources.udp import UdpSource
from tests.live import START, Reader


def ipfix(sequence, *sets):
    body = b"".join(struct.pack("!HH", number, 4 + len(data)) + data for number, data in sets)
    return struct.pack("!HH3I", 10, 16 + len(body), START, sequence, 1) + body


TEMPLATE = 2, struct.pack("!8H", 256, 3, 8, 4, 12, 4, 150, 4)


def flows(*times):
    return 256, b"".join(bytes([10, 0, 0, 1, 10, 0, 0, 2]) + struct.pack("!I", int(time)) for time in times)


def listen(position=None, **settings):
    reader = Reader(UdpSource("127.0.0.1:0", Settings(**settings)), position)
    reader.wait(lambda: reader.source.connected)
    return reader


def send(reader, *datagrams, sender="127.0.0.1"):
    with socket.socket(type=socket.SOCK_DGRAM) as exporter:
        exporter.bind((sender, 0))
        for datagram in datagrams:
            exporter.sendto(datagram, reader.source.address)


def test_templates_outlive_a_restart_and_what_came_before_them_is_counted():
    with listen() as first:
        send(first, ipfix(0, flows(START)), b"junk", b"", ipfix(1, TEMPLATE, flows(START + 1)))
    assert first.times == [START + 1]
    assert first.source.dropped["no_template"] == 1
    assert sum(chunk.batch.rejected for chunk in first.chunks) == 3
    with listen(first.position) as second:
        send(second, ipfix(2, flows(START + 2)))
    assert second.times == [START + 2]


def test_loss_is_counted_and_a_sequence_reset_is_not_loss():
    with listen() as reader:
        send(reader, ipfix(5000, TEMPLATE, flows(START)), ipfix(5011, flows(START)), ipfix(0, flows(START)))
    assert len(reader.times) == 3
    assert reader.source.dropped["flows_lost_in_transit"] == 10


def test_a_changed_sampling_rate_is_a_feed_event():
    with listen() as reader:
        for rate in 100, 1000:
            send(reader, struct.pack("!2H4I2H", 5, 0, 1000, START, 0, 0, 0, rate))
    assert reader.troubles == ["sampling_rate"]


def test_only_listed_exporters_are_heard():
    with listen(exporters="127.0.0.2/31") as reader:
        send(reader, ipfix(0, TEMPLATE, flows(START)), sender="127.0.0.1")
        send(reader, ipfix(0, TEMPLATE, flows(START + 1)), sender="127.0.0.3")
    assert reader.times == [START + 1]
    assert reader.source.dropped["not_allowed"] == 1


def test_an_exporter_with_a_fast_clock_is_not_waited_for_unless_it_is_alone():
    now = time.time()
    with listen() as reader:
        send(reader, ipfix(0, TEMPLATE, flows(now + 7200)), sender="127.0.0.2")
        reader.wait(lambda: reader.times)
        assert reader.chunks[-1].awaited == {"ahead"}
        send(reader, ipfix(0, TEMPLATE, flows(now)))
        reader.wait(lambda: len(reader.times) == 2)
        send(reader, ipfix(1, flows(now + 7200)), sender="127.0.0.2")
    assert [(chunk.partition, *chunk.awaited) for chunk in reader.chunks if chunk.usable][1:] == [
        ("timely", "timely"),
        ("ahead", "timely"),
    ]


def test_the_socket_is_emptied_while_nobody_takes_chunks_and_every_drop_is_counted(monkeypatch):
    monkeypatch.setattr(udp, "QUEUE_BYTES", 10_000)
    monkeypatch.setattr(udp, "SOCKET_BYTES", 4096)
    held = threading.Lock()
    with listen() as reader:
        reader.source.decoding = lambda: held
        with held:
            send(reader, *[ipfix(number, TEMPLATE, flows(START)) for number in range(2000)])
            reader.wait(lambda: send(reader, ipfix(0, TEMPLATE)) or reader.source.dropped["queue_full"])
        dropped = reader.source.dropped
    assert 0 < len(reader.times) < 200
    assert len(reader.times) + dropped["queue_full"] + dropped["socket_full"] >= 2000


def test_a_port_in_use_is_an_error():
    with listen() as reader, pytest.raises(RunError, match="cannot listen"):
        next(UdpSource(f"127.0.0.1:{reader.source.address[1]}", Settings()).read(None))
