import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curvstream.errors import InputError
from curvstream.formats.decoder import Decoder
from curvstream.formats.documents import to_lines
from curvstream.settings import Settings
from tests.formats.writers import START, WRITERS, make_log, packed, protobuf_message, protobuf_messages, varint

FLOW = {"time": 5, "src": "a", "dst": "b"}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_keys_and_types_may_differ_between_records(read):
    batch = read(lines(*[FLOW] * 150, {"time": "7.5", "src": 1, "dst": 2, "dst_port": "22"}, [1], FLOW | {"src": None}))
    assert batch.flows.select("time", "src", "dst", "dst_port").row(-1) == (7.5, "1", "2", 22)
    assert [example.where.split()[-1] for example in batch.examples] == ["152", "153"]


def test_columns_name_nested_keys(read):
    batch = read(lines({"seen": 5, "peer": {"near": "a", "far": "b"}}), columns="time=seen,src=peer.near,dst=peer.far")
    assert batch.flows.select("time", "src", "dst").rows() == [(5, "a", "b")]


def test_other_events_are_skipped(read):
    flow = {"timestamp": 9, "event_type": "flow", "src_ip": "a", "dest_ip": "b", "flow": {"start": 5}}
    stats = {"timestamp": 1, "event_type": "stats", "stats": {"uptime": 8}}
    batch = read(lines(*[stats] * 120, flow | {"event_type": "alert"}, flow))
    assert (batch.flows.select("time", "src_opened").rows(), batch.skipped, batch.rejected) == ([(5, True)], 121, 0)


def test_a_reply_in_hubble_was_opened_by_its_destination(read):
    flow = {"time": 5, "verdict": "FORWARDED", "IP": {"source": "a", "destination": "b"}}
    batch = read(lines(flow | {"is_reply": True}, flow | {"is_reply": False}, flow, {"time": 6, "lost_events": {}}))
    assert (batch.flows["src_opened"].to_list(), batch.skipped) == ([False, True, None], 1)


def test_a_start_of_zero_gives_way_to_the_time_of_receipt(read):
    record = {"time_flow_start_ns": 0, "time_received_ns": START * 10**9, "src_addr": "a", "dst_addr": "b"}
    assert read(lines(record)).flows["time"].to_list() == [START]


def test_both_of_nfdump_s_address_families(read):
    four, six = ({"first": 5, f"src{n}_addr": f"a{n}", f"dst{n}_addr": "b"} for n in (4, 6))
    assert read(lines(*[four] * 150, six)).flows["src"].to_list()[-2:] == ["a4", "a6"]


def test_cloudwatch_subscriptions_run_together(read):
    events = [{"id": "1", "message": row} for row in WRITERS["aws-vpc"](make_log(3)).decode().splitlines()]
    assert read(json.dumps({"messageType": "DATA_MESSAGE", "logEvents": events}) * 2).flows.height == 6


values = st.recursive(
    st.none() | st.integers() | st.text('{}[]"\\, \na'),
    lambda inner: st.lists(inner) | st.dictionaries(st.text('"{a'), inner),
    max_leaves=5,
)


@given(st.lists(st.dictionaries(st.text("ab"), values)), st.integers(0, 2), st.integers(1, 40))
def test_documents_split_into_the_records_that_json_finds(records, level, size):
    whole = [records, [records], [{"records": records, "next": "}]"}]][level]
    text = "".join(json.dumps(part, indent=2) for part in whole).encode()
    blocks = to_lines((text[start : start + size] for start in range(0, len(text), size)), level)
    assert [json.loads(line) for line in b"".join(blocks).splitlines()] == records


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps([FLOW] * 3)[:-1], "cut short after record 3"),
        (json.dumps([FLOW] * 3)[:-5], "cut short after record 2"),
        (json.dumps([FLOW, 7]), "after record 1, '7]' is not a JSON object"),
        ("[" * 100_000, "deeper than the limit of 1024"),
        ('{"a":' * 100_000 + "1" + "}" * 100_000, "1024 levels"),
        ('[{"a":"' + "x" * (9 << 20) + '"}]', "larger than the limit of 8 MiB"),
        (lines({"ip_src": "a", "ip_dst": "b", "packets": 1}), "no field for time.*--time-format arrival"),
    ],
    ids=range(7),
)
def test_refusals(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_one_line_nested_too_deep_is_one_bad_row(read):
    batch = read(lines(FLOW, FLOW) + '{"a":' * 5000 + "1" + "}" * 5000)
    assert (batch.flows.height, batch.rejected) == (2, 1)


@pytest.mark.parametrize("junk", [1, 150])
def test_junk_does_not_poison_a_live_feed(junk):
    good = [json.dumps(FLOW).encode() + b"\n", json.dumps(FLOW, indent=1).encode(), json.dumps([FLOW, FLOW]).encode()]
    decoder = Decoder(Settings())
    first = decoder.messages([b"\xff\x00junk", b'{"hello": 1}'])
    assert (first.flows.height, first.rejected, decoder.layout) == (0, 2, None)
    batch = decoder.messages([b"junk"] * junk + good)
    assert (batch.flows.height, batch.rejected) == (4, junk)


@pytest.mark.parametrize("start", [b"time,src,dst", json.dumps(FLOW).encode()])
@pytest.mark.parametrize("junk", [b"x^junk", gzip.compress(b"1,a,b", mtime=0)])
def test_junk_that_looks_like_an_archive_is_not_unpacked(start, junk):
    (decoder := Decoder(Settings())).messages([start])
    batch = decoder.messages([junk])
    assert (batch.flows.height, batch.rejected) == (0, 1)


def test_protobuf_messages_with_or_without_their_length():
    first, second = protobuf_messages(log := make_log(2))
    old = protobuf_message({1: 3, 2: START + 9, 38: START, 6: packed("2001:db8::1"), 7: packed("2001:db8::2")})
    not_ip = protobuf_message({1: 1, 4: 1, 110: START * 10**9})
    batch = Decoder(Settings()).messages([b"", first, varint(len(second)) + second, old, not_ip, first[:-1]])
    expected = [*log.select("time", "src", "dst").rows(), (START, "2001:db8::1", "2001:db8::2")]
    assert (batch.flows.select("time", "src", "dst").rows(), batch.skipped, batch.rejected) == (expected, 1, 2)
