"""Real logs and routers' exports, against counts taken another way and against other decoders."""

import socket
import subprocess
from pathlib import Path

import netflume
import polars as pl
import pytest

from curvstream.formats.flows import join
from curvstream.formats.netflow import captures
from curvstream.formats.streams import open_stream
from curvstream.settings import Settings
from curvstream.sources.files import find_files, read_flows
from tests.formats.test_netflow import assert_survives, decode
from tests.formats.writers import START, pcap
from tests.services import free_port, wait_until

ENDS = ("src", "dst", "src_port", "dst_port")
# Lines of each file, less its headers and other events.
COUNTS = {
    "argus": [66, 89, 394],
    "aws-vpc": [2, 3, 5],
    "azure": [1, 8],
    "cicflowmeter": [53, 26],
    "ecs": [1],
    "gcp-vpc": [2],
    "goflow2": [1, 1],
    "hubble": [10],
    "lanl2015": [5, 5, 749],
    "lanl2017": [5],
    "nfdump": [500, 200, 200, 200],
    "suricata": [22],
    "zeek": [141, 50, 360],
}
ROUTERS = [
    *("ipfix.dat", "*mikrotik*", "*netscaler*", "*pflow*", "*yaf*", "netflow5.dat", "*mx80*", "*0length*", "*asa_1*"),
    *("*asr9k*", "*fortigate*", "*iptnetflow*", "*paloalto*", "*softflowd*"),
    *("data+templates.pcap", "template.pcap data.pcap", "ipfixprobe*", "nfv5.pcap", "100*.pcap", "101*.pcap"),
]


def payloads(data, patterns, folders=("netflow-datagrams", "netflow-pcap", "pmacct")):
    """A router's datagrams, templates first."""
    files = [
        file
        for folder in folders
        for pattern in patterns.split()
        for file in sorted((data / "formats" / folder).glob(pattern))
    ]
    found = []
    for file in sorted(files, key=lambda file: not ("tpl" in file.name or "template" in file.name)):
        with open_stream(file) as stream:
            found += [datagram[2] for datagram in captures.datagrams(stream.head, stream.read, 0) if datagram]
    return found


@pytest.mark.parametrize("folder", COUNTS)
def test_samples_are_read_with_no_flags(data, read, folder):
    batches = [read(file) for file in find_files([data / "formats" / folder])]
    assert [(batch.flows.height, batch.rejected) for batch in batches] == [(count, 0) for count in COUNTS[folder]]
    assert batches[1 if folder == "lanl2015" else 0].format == folder


@pytest.mark.parametrize("folder", ["netflow-datagrams", "netflow-pcap", "sflow-pcap"])
def test_folders_of_exports(data, folder):
    files = find_files([data / "formats" / folder])
    whole = join([batch for file in files for batch in read_flows(file, Settings(), others=files)])
    # One of NetScaler's sets has no template among the samples.
    assert whole.flows.height and whole.rejected == (folder == "netflow-datagrams")


@pytest.mark.parametrize(
    ("name", "options", "flows", "rejected"),
    [
        ("lanl2015/flows-first-1M.csv.bz2", {"format": "lanl2015"}, 1_000_000, 0),
        ("darpa1998/darpa.csv.gz", {"columns": "src,dst,time"}, 4_554_334, 10),
        ("email-eu/email-Eu-core-temporal.txt.gz", {"columns": "src,dst,time"}, 332_334, 0),
    ],
)
def test_public_data_sets(data, read, name, options, flows, rejected):
    batch = read(data / name, **options)
    assert (batch.flows.height, batch.rejected) == (flows, rejected)


@pytest.mark.parametrize("router", ROUTERS)
def test_agrees_with_netflume(data, router):
    sent, peer = payloads(data, router), netflume.Decoder()
    messages = filter(None, (peer.decode(payload, "192.0.2.1") for payload in sent))
    theirs = [netflume.Flow.from_record(record, message.header) for message in messages for record in message.flows]
    ours = decode(*sent).flows
    assert ours.height and ours.select(ENDS).rows() == [
        (flow.src_addr, flow.dst_addr, flow.src_port, flow.dst_port) for flow in theirs if flow.src_addr
    ]


@pytest.mark.parametrize("name", ["100-IPFIXv10-CISCO", "101-NFv9-CISCO-cust_primitives"])
def test_agrees_with_what_pmacct_wrote(data, read, name):
    path = data / "formats/pmacct" / name
    ours, theirs = read(path.with_suffix(".pcap")).flows, read(path.with_suffix(".json"), time_format="arrival").flows
    assert ours.select(*ENDS, "bytes").sort(pl.all()).equals(theirs.select(*ENDS, "bytes").sort(pl.all()))


def test_agrees_with_nfdump(data, program, read, tmp_path):
    port, sources = free_port(socket.SOCK_DGRAM), [f"127.0.0.{number + 2}" for number in range(len(ROUTERS))]
    command = [program("nfcapd"), "-b", "127.0.0.1", "-p", str(port), "-t", "2", "-w", tmp_path]
    ours = pl.concat(decode(*payloads(data, router)).flows.with_columns(router=pl.lit(router)) for router in ROUTERS)

    def collected():
        command = [program("nfdump"), "-R", tmp_path, "-o", "json"]
        text = subprocess.run(command, capture_output=True, env={"TZ": "UTC"}).stdout
        return text.count(b"_addr") >= 2 * ours.height and text

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as collector:
        try:
            wait_until(lambda: f":{port:04X} " in Path("/proc/net/udp").read_text())
            for source, router in zip(sources, ROUTERS, strict=True):
                with socket.socket(type=socket.SOCK_DGRAM) as sender:
                    sender.bind((source, 0))
                    for payload in payloads(data, router):
                        sender.sendto(payload, ("127.0.0.1", port))
            theirs = read(wait_until(collected)).flows
        finally:
            collector.terminate()
    assert ours.select("src", "dst").equals(theirs.select("src", "dst"))
    for port in ("src_port", "dst_port"):  # it gives none for ICMP
        assert theirs[port].count() > 300 and (ours[port] == theirs[port]).all()
    # nfdump 1.7.1 has no time for some IPFIX records, and gives the end of those in ipfix.dat as their start.
    timed = (theirs["time"] > 0) & (ours["router"] != "ipfix.dat")
    assert timed.sum() > 200 and (ours["time"] - theirs["time"]).filter(timed).abs().max() < 0.002
    # It multiplies sampled bytes, and adds those counted on the way out.
    assert set(ours["router"].filter(ours["bytes"] != theirs["bytes"])) == {"*mx80*", "*0length*"}


def test_sflow_agrees_with_pmacct(data, program, read, tmp_path):
    sent = payloads(data, "*", ["sflow-pcap"])
    (tmp_path / "exports").write_bytes(pcap((START, payload) for payload in sent))
    (tmp_path / "conf").write_text(
        "plugins: print\naggregate: src_host,dst_host,src_port,dst_port\nprint_output: csv\n"
        f"print_output_file: {tmp_path}/flows\npcap_savefile: {tmp_path}/exports\n"
    )
    subprocess.run(
        [program("sfacctd"), "-f", tmp_path / "conf"], capture_output=True, start_new_session=True, timeout=90
    )
    ours, theirs = decode(*sent).flows, read(tmp_path / "flows", time_format="arrival").flows
    totals = (flows.fill_null(0).group_by(ENDS).agg(pl.sum("bytes")).sort(ENDS).rows() for flows in (ours, theirs))
    # pmacct 1.7.7 does not look behind two VLAN tags.
    assert [row for row in next(totals) if row[0] != "49.49.49.2"] == next(totals)


def test_survives_mutations_of_real_exports(data):
    assert_survives(payloads(data, "*.*[tp]", ("netflow-datagrams", "netflow-pcap", "sflow-pcap")), 6000)
