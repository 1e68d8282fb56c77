"""Times `curvstream run` as a whole process, on loopback.

Run from the project's root: python -m benchmarks.daemon kafka|udp|year [--flows N]
"""

import argparse
import gc
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from tests.formats.writers import WRITERS, datagrams, make_log
from tests.live import HOUR, START, Daemon
from tests.services import Broker, free_port


def seconds_until(daemon, flows):
    began = time.perf_counter()
    # Asked seldom, since each scrape takes the daemon's time.
    daemon.wait(lambda: time.sleep(0.08) or daemon.metric("flows_total") >= flows)
    return time.perf_counter() - began


def megabytes(daemon, field="VmHWM"):
    status = dict(line.split(":") for line in Path(f"/proc/{daemon.process.pid}/status").read_text().splitlines())
    return int(status[field].split()[0]) / 1024


def bare_consumer(broker, topic, count):
    """kafka-python alone: it takes the messages, and parses none."""
    with KafkaConsumer(bootstrap_servers=broker.address, auto_offset_reset="earliest", metrics_enabled=False) as bare:
        bare.assign([TopicPartition(topic, partition) for partition in range(4)])
        began = time.perf_counter()
        while count:
            count -= sum(map(len, bare.poll(timeout_ms=1000, max_records=2000).values()))
        return time.perf_counter() - began


def kafka(folder, flows):
    """A backlog of goflow2's JSON in four partitions, one flow a message."""
    messages = WRITERS["goflow2"](make_log(flows := flows or 1_000_000, hosts=500, seconds=600)).splitlines()
    broker = Broker(folder)
    broker.start()
    try:
        topic, producer = broker.topic(4), KafkaProducer(bootstrap_servers=broker.address, batch_size=1 << 17)
        for number, message in enumerate(messages):
            producer.send(topic, message, partition=number % 4)
        producer.close()
        size = sum(map(len, messages)) / flows
        del messages
        gc.freeze()  # as the daemon does
        bare, ours = [], []
        for run in "ab":
            bare.append(flows / bare_consumer(broker, topic, flows))
            (folder / run).mkdir()
            with Daemon(folder / run, broker.url(topic)).start() as daemon:
                ours.append(flows / seconds_until(daemon.ready(), flows))
                memory = megabytes(daemon)
    finally:
        broker.stop()
    print(f"{size:.0f}-byte messages a second: daemon {max(ours):,.0f}, bare kafka-python {max(bare):,.0f}")
    print(f"ratio {max(ours) / max(bare):.2f}; {memory:.0f} MB at most")


def udp(folder, flows, rate=1_000_000):
    """Datagrams of 28 flows, sent at a million flows a second."""
    log = make_log(flows := flows or 5_000_000, hosts=500, seconds=600)
    for protocol in "v9", "ipfix":
        payloads, port = [payload for _, payload in datagrams(log, protocol)], free_port(socket.SOCK_DGRAM)
        (folder / protocol).mkdir()
        with Daemon(folder / protocol, f"udp://127.0.0.1:{port}").start() as daemon:
            daemon.ready()
            with socket.socket(type=socket.SOCK_DGRAM) as exporter:
                began = time.perf_counter()
                for first in range(0, len(payloads), 50):
                    time.sleep(max(0, began + first / len(payloads) * flows / rate - time.perf_counter()))
                    for payload in payloads[first : first + 50]:
                        exporter.sendto(payload, ("127.0.0.1", port))
            sent = time.perf_counter() - began
            daemon.wait(lambda: daemon.metric("flows_total") >= flows or daemon.metric("feed_silence_seconds") > 2)
            took, taken = time.perf_counter() - began, daemon.metric("flows_total")
            print(f"{protocol}: {taken:,.0f} of {flows:,} flows, sent in {sent:.1f} s and taken in {took:.1f} s;")
            print(f"  {megabytes(daemon):.0f} MB at most")


def year(folder, flows):
    """Hourly windows. Each day a tenth of 500 clients get an address never seen before, as do 2,400 outsiders."""
    rng, count = np.random.default_rng(0), 24 * (flows or 3000)
    addresses, unused = np.arange(500), 500
    servers = np.arange(500)[:, None] // 50 * 4 + rng.integers(8, size=(500, 4))

    def spell(network, numbers):
        number = pl.lit(pl.Series(numbers))
        return pl.format(f"{network}.{{}}.{{}}.{{}}", number // 65536, number // 256 % 256, number % 256)

    print("| Day | Resident memory, MB | State folder, MB |\n|---|---|---|")
    with Daemon(folder, "-").start(stdin=subprocess.PIPE) as daemon:
        for day in range(1, 366):
            addresses[rng.choice(500, 50, replace=False)], unused = np.arange(unused, unused + 50), unused + 50
            client, outside = rng.integers(500, size=count), rng.permutation(count) < 2400
            server = spell(172, 16 * 65536 + servers[client, rng.integers(4, size=count)])
            pl.select(
                time=pl.Series(START + (day - 1) * 24 * HOUR + np.sort(rng.integers(24 * HOUR, size=count))),
                src=spell(10, addresses[client]),
                dst=pl.when(pl.Series(outside)).then(spell(100, day * 2400 + outside.cumsum())).otherwise(server),
            ).write_ndjson(daemon.process.stdin)
            daemon.process.stdin.flush()
            if day % 30 == 5:
                daemon.wait(lambda day=day: daemon.metric("windows_total") >= 24 * day - 1, 3600)
                disk = sum(file.stat().st_size for file in daemon.state.iterdir()) / (1 << 20)
                print(f"| {day} | {megabytes(daemon, 'VmRSS'):.0f} | {disk:.0f} |", flush=True)
        print(f"{len(daemon.records('alerts'))} alerts")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["kafka", "udp", "year"])
    parser.add_argument("--flows", type=int, help="in all, or for `year` each hour")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        globals()[arguments.name](Path(scratch), arguments.flows)
