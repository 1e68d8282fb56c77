"""Writes this folder's log and labels: the simulated company, in the columns and clock of LANL's 2017 release."""

import lzma
from pathlib import Path

import polars as pl

from curvstream.simulate.company import START
from curvstream.simulate.enterprise import simulate_enterprise

HERE = Path(__file__).parent
flows, labels = simulate_enterprise(days=21)
addresses = pl.concat([flows["src"], flows["dst"]]).unique(maintain_order=True)
names = {
    address: f"{'Comp' if address.startswith('10.') else 'IP'}{number:06}" for number, address in enumerate(addresses)
}
# Whole minutes, sizes in powers of two and one client port keep the file small.
size = (2 ** pl.col("bytes").log(2).round()).cast(pl.Int64)
log = flows.select(
    time=(pl.col("time") - START) // 60 * 60,
    duration=0,
    src=pl.col("src").replace_strict(names),
    dst=pl.col("dst").replace_strict(names),
    protocol=6,
    src_port=pl.lit("Port49152"),
    dst_port="dst_port",
    src_packets=size // 1024 + 1,
    dst_packets=0,
    src_bytes=size,
    dst_bytes=0,
).sort("time", "src", "dst", "src_bytes")
(HERE / "flows.csv.xz").write_bytes(lzma.compress(log.write_csv(include_header=False).encode(), preset=9))
hosts = pl.col("hosts").str.split(" ").list.eval(pl.element().replace(names)).list.join(" ")
labels.with_columns(pl.col("start", "end") - START, hosts).write_csv(HERE / "labels.csv")
