"""Seeded inputs for the speed benchmark: networks of clients and servers, and logs of them in LANL's 2017 format."""

import numpy as np
import polars as pl

DAY = 86400


def network(hosts, links, days, seed=0):
    """Each day's distinct (client, server) pairs: most of the client's own department's servers, and a few others."""
    rng, servers = np.random.default_rng(seed), max(hosts // 10, 30)
    clients = np.arange(servers, hosts)
    usual = max(2, links // len(clients))
    departments = min(servers // usual, 50)
    own = (clients * hosts + clients % departments * usual)[:, None] + np.arange(usual)
    others = rng.choice(clients, links) * hosts + (servers * rng.random(links) ** 3).astype(int)
    for _ in range(days):
        novel = rng.choice(clients, links // 100) * hosts + rng.integers(servers, size=links // 100)
        pairs = pl.Series(np.concatenate([own[rng.random(own.shape) < 0.85], novel, others]))
        yield np.divmod(pairs.unique(maintain_order=True).head(links).to_numpy(), hosts)


def names(numbers):
    return pl.select("Comp" + pl.lit(pl.Series(numbers)).cast(pl.String).str.zfill(6)).to_series()


def days_of_flows(rows, hosts, links, days, seed=0):
    """A frame of LANL's eleven columns for each day. Every link has a flow, and some have far more than others."""
    rng, count, spelled = np.random.default_rng(seed), rows // days, names(np.arange(hosts))
    opaque = pl.Series([f"Port{number:05}" for number in range(1 << 16)])
    for day, (clients, servers) in enumerate(network(hosts, links, days, seed)):
        size = len(clients)
        busy = (size * rng.random(max(0, count - size)) ** 2).astype(int) * 7919 % size
        link = rng.permutation(np.concatenate([np.arange(size), busy]))[:count]
        services = pl.Series(["53", "88", "389", "443", "445", "514", "Port00034", "Port95765"])
        yield pl.DataFrame(
            {
                "time": (day + 1) * DAY + np.sort(rng.integers(DAY, size=count)),
                "duration": rng.geometric(0.05, count) - 1,
                "src": spelled[clients[link]],
                "dst": spelled[servers[link]],
                "protocol": rng.choice([6, 17], count),
                "src_port": opaque[rng.integers(len(opaque), size=count)],
                "dst_port": services[servers[link] % len(services)],
                "src_packets": rng.geometric(0.1, count),
                "dst_packets": rng.geometric(0.1, count),
                "src_bytes": rng.geometric(0.001, count),
                "dst_bytes": rng.geometric(0.0002, count),
            }
        )


def write_log(path, *size):
    """Write the log, unless an earlier run has."""
    if not path.exists():
        with path.with_suffix(".part").open("wb") as file:
            for flows in days_of_flows(*size):
                flows.write_csv(file, include_header=False)
        path.with_suffix(".part").rename(path)
    return path
