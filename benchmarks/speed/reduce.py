"""A feed of summaries: what a `reduce` worker takes, and what `run` then has to."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
from kafka import KafkaProducer

from benchmarks.daemon import bare_consumer
from benchmarks.speed.inputs import days_of_flows
from curvstream import Settings
from curvstream.graph.relay import Stamp
from curvstream.graph.steps import OpenState, OpenSteps
from curvstream.graph.summary import summarise
from curvstream.runtime.summary_topic import absorb, pack
from tests.services import Broker, wait_until


def reducer():
    """One worker on a backlog in four partitions, from when it has joined its group, beside kafka-python alone."""
    [flows] = days_of_flows(2_000_000, 27_000, 400_000, 1)
    shapes = {
        "one JSON flow": flows.head(1_000_000).write_ndjson().encode().splitlines(),
        "100 LANL rows": [rows.write_csv(include_header=False).encode() for rows in flows.iter_slices(100)] * 5,
    }
    with tempfile.TemporaryDirectory() as folder:
        broker = Broker(Path(folder))
        broker.start()
        try:
            for shape, messages in shapes.items():
                source, count = broker.topic(4), sum(message.count(b"\n") or 1 for message in messages)
                producer = KafkaProducer(bootstrap_servers=broker.address, batch_size=1 << 17)
                for number, message in enumerate(messages):
                    producer.send(source, message, partition=number % 4)
                producer.close()
                bare = min(bare_consumer(broker, source, len(messages)) for _ in range(2))
                yield {
                    "A message holds": shape,
                    "`reduce`, flows a second": f"{count / worker_seconds(broker, source, len(messages)):,.0f}",
                    "Bare consumer, which parses nothing": f"{count / bare:,.0f}",
                }
        finally:
            broker.stop()


def worker_seconds(broker, source, messages):
    def committed():
        time.sleep(0.1)
        return sum(place.offset for place in broker.admin.list_group_offsets(source)[source].values())

    command = [sys.executable, "-m", "curvstream", "reduce", "--group", source, "--every", "1s"]
    command += ["--source", broker.url(source), "--sink", broker.url(broker.topic(4))]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as worker:
        try:
            next(line for line in worker.stderr if json.loads(line)["message"] == "assigned")
            began = time.perf_counter()
            wait_until(lambda: committed() == messages)
            return time.perf_counter() - began
        finally:
            worker.kill()


def summaries():
    """What `run` spends to take summaries in, each of 100,000 flows among 400,000 links, and to merge a step's."""
    [flows], settings = days_of_flows(10_000_000, 27_000, 400_000, 1), Settings(window="1d")
    flows = flows.select(pl.col("time").cast(pl.Float64), "src", "dst", bytes="src_bytes")
    parts = [summarise(rows, settings) for rows in flows.iter_slices(100_000)]
    messages = [message for part in parts for message in pack(part, [], Stamp(1, 0, idle=False), settings)]
    steps, links, began = OpenSteps(settings, OpenState()), sum(map(len, parts)), time.perf_counter()
    absorb(steps, messages, "0")
    steps.flush()[0].summary(settings)
    yield {
        "Summary rows a second": f"{links / (time.perf_counter() - began):,.0f}",
        "Bytes a row in Kafka": f"{sum(map(len, messages)) / links:.0f}",
    }


STUDIES = [reducer, summaries]
