"""The one place that decides which spellings are one host, and which names are no host at all."""

from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Address, IPv6Network

import polars as pl

from curvstream.settings import Settings

# Empty, unspecified, broadcast and multicast, once normalised.
_NO_HOST = r"^(|0\.0\.0\.0|::|255\.255\.255\.255|2(2[4-9]|3[0-9])(\.[0-9]+){3}|ff[0-9a-f]{2}:[0-9a-f:]+(%.*)?)$"
# What a name has if its one spelling may differ: capitals, leading zeros, brackets, or IPv4 inside IPv6.
_ODD = r"[A-Z].*[.:]|[.:].*[A-Z]|^0.*[.:]|\.0[0-9]|:0|^\[|^::ffff|:.*\."
_OCTET = r"0{0,2}(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_IPV4 = rf"^{_OCTET}\.{_OCTET}\.{_OCTET}\.{_OCTET}$"


def normalise(names: pl.Series) -> pl.Series:
    """The one spelling of each name. Addresses and domain names lose their case; other names, such as C123, keep it.

    >>> normalise(pl.Series(["::FFFF:10.0.0.1", " 010.000.000.001", "2001:DB8:0::1", "WWW.Corp", "C1"])).to_list()
    ['10.0.0.1', '10.0.0.1', '2001:db8::1', 'www.corp', 'C1']
    """
    names = names.str.strip_chars()
    # Most feeds are clean, so only the names that may change are rewritten.
    one_group_left_out = names.str.contains("::", literal=True) & names.str.contains("(:[^:]*){7}")
    odd = (names.str.contains(_ODD) | one_group_left_out).arg_true()
    if odd.is_empty():
        return names
    spelled = names.gather(odd).str.to_lowercase().str.strip_prefix("::ffff:").str.replace(_IPV4, "$1.$2.$3.$4")
    spelled = spelled.zip_with(spelled.str.contains(_IPV4), names.gather(odd).str.to_lowercase())
    return names.scatter(odd, [_short_ipv6(name) if ":" in name else name for name in spelled])


def within(names: pl.Series, networks: Iterable[IPv4Network | IPv6Network]) -> pl.Series:
    """Which of these normalised names are addresses, or subnets that begin, inside one of the networks."""
    addresses = names.str.replace(r"/[0-9]+$", "")
    numbers = {4: _ipv4_numbers(addresses), 6: _ipv6_numbers(addresses)}
    found = pl.repeat(False, len(names), eager=True)
    for network in networks:
        if isinstance(network, IPv6Network) and (mapped := network[0].ipv4_mapped):
            network = IPv4Network((mapped, network.prefixlen - 96))
        column = numbers[network.version]
        if column.count():
            low, high = (pl.Series([int(network[end])], dtype=column.dtype) for end in (0, -1))
            found |= ((column >= low) & (column <= high)).fill_null(False)
    return found


def hosts(names: pl.Series, settings: Settings) -> pl.Series:
    """The host that each name stands for in the graph; null where it is excluded, or is no host."""
    names = normalise(names)
    dropped = names.str.contains(_NO_HOST)
    if settings.exclude:
        dropped |= within(names, settings.exclude)
    if settings.subnet < 32:
        size = 1 << 32 - settings.subnet
        first = pl.lit(_ipv4_numbers(names) // size * size)
        octets = [first // 256**place % 256 for place in (3, 2, 1, 0)]
        names = pl.select(pl.format(f"{{}}.{{}}.{{}}.{{}}/{settings.subnet}", *octets).fill_null(names)).to_series()
    if settings.subnet6 < 128:
        numbers = _ipv6_numbers(names)
        subnets = [str(IPv6Network((number, settings.subnet6), strict=False)) for number in numbers.drop_nulls()]
        names = names.scatter(numbers.is_not_null().arg_true(), pl.Series(subnets, dtype=pl.String))
    return names.scatter(dropped.arg_true(), None)


def _ipv4_numbers(names: pl.Series) -> pl.Series:
    name = pl.lit(names)
    octets = pl.when(name.str.contains(_IPV4)).then(name).str.split_exact(".", 3).struct.unnest().cast(pl.Int64)
    a, b, c, d = pl.select(octets)
    return ((a * 256 + b) * 256 + c) * 256 + d


def _ipv6_numbers(names: pl.Series) -> pl.Series:
    places = names.str.contains(":", literal=True).arg_true()
    numbers = [None if (address := _ipv6(name)) is None else int(address) for name in names.gather(places)]
    return pl.repeat(None, len(names), dtype=pl.UInt128, eager=True).scatter(
        places, pl.Series(numbers, dtype=pl.UInt128)
    )


def _short_ipv6(name: str) -> str:
    address = _ipv6(name)
    return name if address is None else str(address.ipv4_mapped or address)


@lru_cache(maxsize=1 << 16)
def _ipv6(name: str) -> IPv6Address | None:
    try:
        return IPv6Address(name.removeprefix("[").removesuffix("]"))
    except ValueError:
        return None
