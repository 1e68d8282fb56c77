from ipaddress import ip_network

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from curvstream.graph.names import hosts, normalise, within
from curvstream.settings import Settings


def named(names, **settings):
    return hosts(pl.Series(names), Settings(**settings)).to_list()


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        (
            "10.0.0.1",
            ["010.000.000.001", " 10.0.0.1\t", "::ffff:10.0.0.1", "::FFFF:a00:1", "::ffff:a00:1", "::ffff:010.0.0.01"],
        ),
        ("10.0.0.1", ["0:0:0:0:0:ffff:10.0.0.1", "[::ffff:10.0.0.1]"]),
        ("2001:db8::a", ["2001:DB8::A", "2001:0db8:0000:0000:0000:0000:0000:000a", "[2001:db8::a]"]),
        ("1:0:3:4:5:6:7:8", ["1::3:4:5:6:7:8"]),
        ("mail.example.org", ["Mail.Example.ORG", "mail.example.org "]),
        ("00:1a:2b:3c:4d:5e", ["00:1A:2B:3C:4D:5E"]),
    ],
)
def test_spellings_of_one_host(name, spellings):
    assert set(named([name, *spellings])) == {name}


def test_other_names_are_left_alone():
    names = ["C123", "c123", "0", "007", "Comp000001", "1.2.3", "300.01.1.1", "1.2.3.4.05", "<b>", "a:b"]
    assert named(names) == names


@given(st.lists(st.ip_addresses(), min_size=1), st.ip_addresses(), st.integers(0, 32))
def test_addresses_agree_with_the_standard_library(addresses, base, bits):
    addresses = [getattr(address, "ipv4_mapped", None) or address for address in [*addresses, base]]
    names = normalise(pl.Series([address.exploded.upper() for address in addresses]))
    assert names.to_list() == list(map(str, addresses))
    network = ip_network((base, bits), strict=False)
    assert within(names, [network]).to_list() == [address in network for address in addresses]


def test_names_that_are_no_host():
    names = ["0.0.0.0", "255.255.255.255", "224.0.0.251", "239.255.255.250", "::", "FF02::1", "::ffff:224.0.0.1", " "]
    assert named([*names, "10.0.0.255"]) == [None] * len(names) + ["10.0.0.255"]


def test_exclude_takes_both_families_in_any_spelling():
    names = ["010.001.002.003", "::ffff:10.1.0.1", "10.2.0.1", "2001:DB8::1", "2001:db9::1", "C1"]
    assert named(names, exclude="10.1.0.0/16,2001:db8::/32") == [None, None, "10.2.0.1", None, "2001:db9::1", "C1"]
    assert named(["10.1.0.1", "10.2.0.1"], exclude="::ffff:10.1.0.0/112") == [None, "10.2.0.1"]


def test_hosts_are_grouped_by_subnet_after_exclusion():
    names = named(["10.0.1.7", "10.0.1.9", "2001:db8::1:2", "C1"], subnet=24, subnet6=64, exclude="10.0.1.9")
    assert names == ["10.0.1.0/24", None, "2001:db8::/64", "C1"]
    assert within(pl.Series(names), [ip_network("10.0.0.0/8")]).to_list() == [True, False, False, False]
