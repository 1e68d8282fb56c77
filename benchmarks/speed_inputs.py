"""Seeded inputs for the speed benchmark: networks of clients and servers, and logs of them in LANL's 2017 format."""

import numpy as np
import polars as pl

DAY = 86400


def network(hosts, links, days, seed=0):
    """Each day's distinct (client, server) pairs. Clients use their own group's servers and a few popular ones."""
    rng, servers = np.random.default_rng(seed), max(hosts // 5, 10)
    group = min(100, servers)

    def draw(count):
        client = rng.integers(servers, hosts, count)
        own = client % (servers // group) * group + rng.integers(group, size=count)
        return client * hosts + np.where(rng.random(count) < 0.7, own, (servers * rng.random(count) ** 4).astype(int))

    usual = rng.permutation(np.unique(draw(2 * links)))
    for _ in range(days):
        pairs = pl.Series(np.concatenate([draw(links // 50), rng.permutation(usual[: links * 11 // 10])]))
        yield np.divmod(pairs.unique(maintain_order=True).head(links).sort().to_numpy(), hosts)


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
