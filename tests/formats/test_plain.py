import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from curvstream.formats.flows import OPAQUE_PORT
from curvstream.formats.plain import split_plain

NAME = st.text("abcXYZ019.:-_ ", min_size=1, max_size=40)
WHOLE = st.text("0123456789", min_size=1, max_size=16)
PORT = st.integers(0, 65535).map(str) | st.integers(0, 99999).map("Port{:05}".format)
ROW = "1700000000,x,10.0.0.1,10.0.0.2,80\n"


def split(text):
    return split_plain(text.encode(), ",", texts=[2, 3], wholes=[0], ports=[4])


@given(st.lists(st.tuples(WHOLE, NAME | st.just(""), NAME, NAME, PORT), min_size=1), st.sampled_from([8, 900]))
def test_it_agrees_with_splitting_in_python(rows, repeats):
    rows *= repeats
    expected = [
        (int(time), src, dst, int(port[4:]) + OPAQUE_PORT if "P" in port else int(port))
        for time, _, src, dst, port in rows
    ]
    found = split("".join(",".join(row) + "\n" for row in rows))
    assert found.select("0", "2", "3", "4").rows() == expected
    assert found["2"].hash().equals(pl.Series([row[1] for row in expected]).hash())


@pytest.mark.parametrize("place", [0, 1000, 2000])
@pytest.mark.parametrize(
    "odd",
    [
        "\n",
        "1,x,a,b\n",
        "1,x,a,b,80,more\n",
        "1,x\na,b,80\n",
        "1,x,,b,80\n",
        ",x,a,b,80\n",
        "1.5,x,a,b,80\n",
        "-1,x,a,b,80\n",
        "12345678901234567,x,a,b,80\n",
        "1:345678901,x,a,b,80\n",
        "Port1,x,a,b,80\n",
        "1,x,a,b,Port\n",
        "1,x,a,b,80\r\n",
        '1,x,"a",b,80\n',
        "1,x,é,b,80\n",
        "1,x,a,b,80",
        "1,x," + "a" * 20_000 + ",b,80\n",
    ],
    ids=lambda odd: repr(odd[:30]),
)
def test_it_declines_anything_irregular(odd, place):
    assert split(ROW * place + odd + ROW * (2000 - place)) is None
