import json
import random
import struct
import tracemalloc

import pytest

from curvstream.errors import InputError
from curvstream.formats.netflow import Collector, collector
from curvstream.settings import Settings
from curvstream.sources.files import read_flows
from tests.formats.writers import (
    ENDS,
    START,
    datagrams,
    ends,
    ethernet,
    flow_set,
    ipfix,
    make_log,
    packed,
    pcap,
    sflow,
    template,
    v5,
    v9,
)

FLOW = (START, "10.0.0.1", "10.0.0.2", 50000, 443, 99)
TEMPLATE, DATA = flow_set(0, template(256, ENDS)), flow_set(256, ends(FLOW))


def decode(*payloads, using=None, exporter="192.0.2.1", at=START):
    return (using or Collector(Settings())).decode([(exporter, at, payload) for payload in payloads])


def rows(batch):
    return batch.flows.drop("src_opened", strict=False).rows()


def test_templates_belong_to_an_exporter_and_a_domain_and_are_saved():
    first = Collector(Settings())
    turned = flow_set(0, template(256, [ENDS[1], ENDS[0], *ENDS[2:]]))
    decode(v9(TEMPLATE), v9(turned, domain=1), using=first)
    second = Collector(Settings(), json.loads(json.dumps(first.state)))
    assert decode(v9(DATA), v9(DATA, domain=1), v9(DATA), using=second).flows["src"].to_list() == [
        FLOW[1],
        FLOW[2],
        FLOW[1],
    ]
    assert decode(v9(DATA), using=second, exporter="192.0.2.9").rejected == second.counters["undecoded_sets"] == 1


def test_variable_enterprise_and_reduced_fields():
    fields = struct.pack("!HH", 300, 7) + struct.pack("!HHIHHI", 0x8008, 0xFFFF, 9, 0x8001, 2, 29305)
    fields += template(0, [(27, 16), (82, 0xFFFF), (28, 16), (1, 3), (239, 1)])[4:]

    def record(name, direction):
        ends = packed("2001:db8::1") + b"\x01a" + packed("2001:db8::")
        return name + b"\0\5" + ends + (70000).to_bytes(3) + bytes([direction])

    batch = decode(ipfix(flow_set(2, fields), flow_set(300, record(b"\0", 1) + record(b"\xff\1\0" + bytes(256), 2))))
    assert batch.flows.rows() == [
        (START, "2001:db8::1", "2001:db8::", None, None, 70005, opened) for opened in (True, False)
    ]


@pytest.mark.parametrize(
    ("fields", "values"),
    [
        ([(150, 4)], [START - 8]),
        ([(152, 8), (150, 4)], [0, START - 8]),
        ([(154, 8)], [START - 8 + 2208988800 << 32]),
        ([(158, 4)], [8_000_000]),
        ([(22, 4), (160, 8)], [2000, (START - 10) * 1000 - 2**32]),
        ([(22, 4), (21, 4)], [2**32 - 3000, 5000]),
        ([(323, 8)], [(START - 8) * 1000]),
    ],
)
def test_ways_to_say_when_a_flow_began(fields, values):
    record = ends(FLOW) + b"".join(value.to_bytes(size) for (_, size), value in zip(fields, values, strict=True))
    assert decode(ipfix(flow_set(2, template(256, ENDS + fields)), flow_set(256, record))).flows["time"][0] == START - 8


def test_a_flow_stamped_just_after_its_datagram_is_not_49_days_old():
    assert rows(decode(v5([FLOW], seconds=START - 1))) == [FLOW]


@pytest.mark.parametrize(
    ("sequences", "expected"),
    [
        ([5, 6, 10], {"lost_datagrams": 3}),
        ([2**32 - 1, 0, 1], {}),
        ([5000, 5001, 0, 1, 2], {"sequence_resets": 1}),
        ([5, 2**30, 2**30 + 1], {"sequence_resets": 1}),
        ([5, 6, 6, 7], {"reordered": 1}),
        ([500, *range(20, 40)], {"reordered": 8, "sequence_resets": 1}),
    ],
)
def test_loss_is_told_from_resets(sequences, expected):
    decode(*(v9(TEMPLATE, sequence=number) for number in sequences), using=(used := Collector(Settings())))
    assert {name: count for name, count in used.counters.items() if count} == expected | {"datagrams": len(sequences)}


@pytest.mark.parametrize("protocol", ["v5", "ipfix"])
def test_lost_flows_are_counted(protocol):
    sent = [payload for _, payload in datagrams(make_log(), protocol)]
    batch = decode(*sent[:3], *sent[5:], using=(used := Collector(Settings())))
    assert used.counters["lost_flows"] == 300 - batch.flows.height == 56


def options(rate):
    described = flow_set(1, struct.pack("!3H", 257, 4, 8) + template(0, [(1, 4), (48, 1), (50, 4)])[4:])
    return v9(described, flow_set(257, struct.pack("!IBI", 0, 1, rate) + struct.pack("!IBI", 0, 2, 7)))


@pytest.mark.parametrize(
    "sampled", [options, lambda rate: v5([FLOW], sampling=0x4000 | rate), lambda rate: sflow([FLOW], rate=rate)]
)
def test_a_changed_sampling_rate_is_one_event(sampled):
    decode(*map(sampled, (100, 100, 1000, 1000)), using=(used := Collector(Settings())))
    (event,) = used.drain_events()
    assert event["summary"] == "Exporter 192.0.2.1 now samples 1 packet in 1,000; it was 1 in 100."
    assert not used.drain_events()


def test_caps(monkeypatch):
    for name, cap in {"MAX_EXPORTERS": 2, "MAX_TEMPLATES": 4, "MAX_TEMPLATES_EACH": 3}.items():
        monkeypatch.setattr(collector, name, cap)
    many = flow_set(0, b"".join(template(number, ENDS) for number in range(256, 261)))
    decode(*(v9(many, domain=domain) for domain in range(3)), using=(used := Collector(Settings())))
    assert [list(exporter.templates) for exporter in used.exporters.values()] == [[258, 259, 260], [256]]
    assert used.counters["refused"] == 5
    assert rows(decode(v9(TEMPLATE, DATA, domain=2), using=used, at=START + collector.IDLE)) == [FLOW]


def test_sflow_reads_through_vlan_tags_and_skips_what_is_not_ip():
    plain = sflow([FLOW])
    at = plain.index(ethernet(*FLOW[1:5]))
    tagged = plain[: at + 12] + b"\x81\0\0\1" + plain[at + 12 : -4]
    arp = plain[: at + 12] + b"\x08\x06" + plain[at + 14 :]
    batch = decode(tagged, arp)
    assert (rows(batch), batch.skipped) == ([FLOW], 1)


def test_a_capture_may_have_its_templates_later_or_next_door(read, tmp_path):
    assert rows(read(pcap([(1, v9(DATA)), (2, v9(TEMPLATE))]))) == [FLOW]
    files = [tmp_path / "data", tmp_path / "templates"]
    for file, body in zip(files, (DATA, TEMPLATE), strict=True):
        file.write_bytes(pcap([(1, v9(body))]))
    assert [rows(batch) for batch in read_flows(files[0], Settings(), others=files)] == [[FLOW]]
    with pytest.raises(InputError, match="no template"):
        read(files[0])


@pytest.mark.parametrize(
    ("content", "message"), [(pcap([(1, b"hello")]), "holds no NetFlow"), (pcap([(1, v5([FLOW]))])[:-1], "cut short")]
)
def test_captures_that_are_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def mutations(seeds, count, seed=0):
    chance = random.Random(seed)
    for _ in range(count):
        data = bytearray(chance.choice(seeds))
        for _ in range(chance.randrange(6)):
            at = min(int(chance.expovariate(1 / 60)), len(data) - 2)
            data[at : at + 2] = chance.choice([b"\0\0", b"\xff\xff", b"\0\1", b"\0\4", chance.randbytes(2)])
        yield bytes(data[: chance.choice([None, None, chance.randrange(len(data))])])


def assert_survives(seeds, count):
    used = Collector(Settings())
    decode(*seeds, using=used)
    tracemalloc.start()
    try:
        sent = list(mutations(seeds, count))
        for start in range(0, count, 500):
            flows = decode(*sent[start : start + 500], using=used).flows
            assert flows["time"].is_finite().all() and flows.height <= sum(map(len, sent[start : start + 500])) // 8
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()
    assert 0 < used.counters["malformed"] < count
    json.dumps(used.state, allow_nan=False)


def test_survives_truncated_and_mutated_datagrams():
    seeds = [payload for protocol in ("v5", "v9", "ipfix", "sflow") for _, payload in datagrams(make_log(30), protocol)]
    variable = ipfix(flow_set(2, template(300, [(82, 0xFFFF), *ENDS])), flow_set(300, (b"\2ab" + ends(FLOW)) * 9))
    assert_survives([*seeds[:9], options(9), variable], 6000)
