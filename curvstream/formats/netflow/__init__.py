"""NetFlow v5 and v9, IPFIX and sFlow v5 datagrams, from a socket or a capture."""

from curvstream.formats.netflow.collector import Collector, Datagram

__all__ = ["Collector", "Datagram"]
