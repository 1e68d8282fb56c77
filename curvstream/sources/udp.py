"""NetFlow, IPFIX and sFlow over UDP. One thread does nothing but empty the socket into a bounded queue."""

import ctypes
import functools
import select
import socket
import struct
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv6Address, ip_address
from typing import Any

import polars as pl

from curvstream.errors import InputError, RunError
from curvstream.formats.flows import Batch
from curvstream.formats.netflow import Collector
from curvstream.settings import Settings
from curvstream.settings.daemon import split_address
from curvstream.sources.live import LINGER, Chunk, Source

QUEUE_BYTES = 256 << 20
SOCKET_BYTES = 32 << 20  # Linux grants no more than net.core.rmem_max
MAX_DATAGRAMS = 10_000  # in a chunk
_OVERHEAD = 200  # bytes that a queued datagram takes beyond its payload
_SO_MEMINFO = 55
_DAY = 86400
_COUNTERS = {
    "undecoded_sets": "no_template",
    "refused": "over_limit",
    "lost_flows": "flows_lost_in_transit",
    "lost_datagrams": "datagrams_lost_in_transit",
}
# Python's own recvfrom gives up the GIL, and beside a busy thread waits 5 ms to get it back: 200 datagrams a second.
_recvfrom = ctypes.PyDLL(None).recvfrom
_recvfrom.restype = ctypes.c_ssize_t


class UdpSource(Source):
    key, keeps = "udp", False

    def __init__(self, address: str, settings: Settings) -> None:
        super().__init__("not_allowed", "queue_full", "socket_full", *_COUNTERS.values())
        try:
            self.address = split_address(address)
        except ValueError:
            raise InputError("a UDP source is udp://ADDR:PORT, such as udp://0.0.0.0:2055") from None
        self._settings = settings
        self._queue: deque[tuple[str, float, bytes]] = deque()
        self._put = self._taken = 0  # bytes; each has one writer
        self._timely = 0.0  # when a flow last agreed with our own clock
        self._sender = functools.lru_cache(4096)(self._allowed)

    def read(self, position: Any) -> Iterator[Chunk]:
        collector = Collector(self._settings, position and position["collector"])
        self._timely = position["timely"] if position else 0.0
        with self._bind() as listener:
            receiver = threading.Thread(target=self._receive, args=[listener], daemon=True)
            receiver.start()
            self.connected = True
            while receiver.is_alive() or self._queue:
                if len(self._queue) < MAX_DATAGRAMS:
                    receiver.join(LINGER)
                datagrams = [self._queue.popleft() for _ in range(min(len(self._queue), MAX_DATAGRAMS))]
                self._taken += sum(len(payload) + _OVERHEAD for _, _, payload in datagrams)
                self.backlog = len(self._queue)
                if not datagrams:
                    continue
                with self.decoding():
                    batch = collector.decode(datagrams)
                self.dropped.update({reason: collector.counters[name] for name, reason in _COUNTERS.items()})
                *early, last = self._by_clock(batch, datagrams[-1][1])
                last.troubles = [(event["kind"], event["summary"]) for event in collector.drain_events()]
                last.position = {"collector": collector.state, "timely": self._timely}
                yield from (*early, last)

    def _by_clock(self, batch: Batch, now: float) -> list[Chunk]:
        """Set apart flows dated after they arrived, so that a fast clock cannot close other exporters' windows."""
        ahead = pl.col("time") > now + max(1, self._settings.grace / 2)
        early, batch.flows = batch.flows.filter(ahead), batch.flows.filter(~ahead)
        if (batch.flows["time"] > now - _DAY).any():
            self._timely = now
        # If every exporter is ahead, it is our own clock that is wrong.
        awaited = frozenset(["ahead" if early.height and now - self._timely > _DAY else "timely"])
        return [
            Chunk(Batch(early), partition="ahead", awaited=awaited),
            Chunk(batch, partition="timely", awaited=awaited),
        ]

    def _bind(self) -> socket.socket:
        host, port = self.address
        listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
        with suppress(OSError):  # other systems refuse a size past their limit
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, SOCKET_BYTES)
        try:
            listener.bind(self.address)
        except OSError as error:
            listener.close()
            raise RunError(f"cannot listen on UDP {host}:{port}: {error.strerror}") from None
        listener.setblocking(False)
        self.address = listener.getsockname()[:2]
        return listener

    def _receive(self, listener: socket.socket) -> None:
        payload, sender = ctypes.create_string_buffer(1 << 16), ctypes.create_string_buffer(128)
        room = ctypes.byref(ctypes.c_uint32(len(sender)))
        arguments = (listener.fileno(), payload, ctypes.c_size_t(len(payload)), 0, sender, room)
        data = memoryview(payload)
        address = memoryview(sender)[slice(4, 8) if listener.family == socket.AF_INET else slice(8, 24)]
        stopping = False
        while not stopping:
            stopping = self.stopping.is_set()
            select.select([listener], [], [], 0 if stopping else LINGER)
            now = time.time()
            for _ in range(MAX_DATAGRAMS):
                if (size := _recvfrom(*arguments)) < 0:
                    break
                if not (exporter := self._sender(bytes(address))):
                    self.dropped["not_allowed"] += 1
                elif self._put - self._taken > QUEUE_BYTES:
                    self.dropped["queue_full"] += 1
                else:
                    self._queue.append((exporter, now, bytes(data[:size])))
                    self._put += size + _OVERHEAD
            if sys.platform == "linux":
                memory = listener.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, 36)
                self.dropped["socket_full"] = struct.unpack("9I", memory)[-1]

    def _allowed(self, packed: bytes) -> str:
        """The sender's address, or nothing if it is not one of the exporters."""
        address = ip_address(packed)
        if isinstance(address, IPv6Address):
            address = address.ipv4_mapped or address
        networks = self._settings.exporters
        return str(address) if not networks or any(address in network for network in networks) else ""
