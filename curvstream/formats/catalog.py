"""Every text format, as a declaration: what its fields are called, and how to recognise it."""

import functools
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Format:
    """Names are separated by spaces, best first. A dot steps into a JSON object.

    Beside the columns of a batch, `fields` may name `bytes_back`, which is added to `bytes`; `date`, which is put
    before `time`; and `kind`, which says what sort of record this is.
    """

    name: str
    fields: Mapping[str, str]
    marks: str = ""  # a header or record is of this format if it has all the names, joined by +, of one of these
    header: str = ""  # the columns of rows that come without a header
    row: str = ""  # a pattern that recognises such a row
    envelope: str = ""  # keys of JSON records that carry such rows as strings
    embedded: str = ""  # a pattern that tells those strings from the others
    footer: str = ""  # a pattern for lines that are not records
    kinds: tuple[str, ...] = ()  # the values of `kind` that are flows
    opened: Mapping[str, bool] = field(default_factory=dict)  # what each value of `src_opened` means
    src_opens: bool = False  # the source is always the initiator
    hostless: bool = False  # a record with a time and no host is another kind of event, not a fault
    day_first: bool | None = None


@functools.lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A name without what varies between files: case, spacing, punctuation and a unit in brackets."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name[:200].lower())


def _either_end(ends: str, things: str) -> str:
    return " ".join(f"{end}{thing} {thing}{end}" for thing in things.split(" ") for end in ends.split())


_HOST = " ip addr address ipaddr ipaddress ipv4address ipv6address host hostname computer device node"
_SRC, _DST = "src source client orig", "dst dest destination server target resp"
GENERIC = Format(
    "csv",
    {
        "time": "starttime start flowstart flowstarttime timestart first firstseen datefirstseen dateflowstart stime "
        "time timestamp ts datetime eventtime epoch epochtime unixtime timeutc timestamputc timestampms timems t "
        "frametimeepoch timegenerated date",
        "date": "date startdate",
        "src": f"{_either_end(_SRC, _HOST)} ipv4srcaddr saddr sip sa from sender",
        "dst": f"{_either_end(_DST, _HOST)} ipv4dstaddr daddr dip da to recipient receiver",
        "src_port": f"{_either_end(_SRC, 'port')} sport sp spt l4srcport sourcetransportport",
        "dst_port": f"{_either_end(_DST, 'port')} dport dp dpt l4dstport destinationtransportport port",
        "bytes": "bytes totalbytes totbytes bytecount octets octetdeltacount inbytes srcbytes bytessent",
        "src_opened": "srcopened",
        "site": "site",
    },
    opened={"true": True, "false": False, "1": True, "0": False},
)


def _fields(time: str, src: str, dst: str, src_port: str = "", dst_port: str = "", **others: str) -> dict[str, str]:
    fields = {"time": time, "src": src, "dst": dst, "src_port": src_port, "dst_port": dst_port, **others}
    return {role: names for role, names in fields.items() if names}


def _hubble(names: str) -> str:
    return " ".join(f"flow.{name} {name}" for name in names.split())


_DECLARED = (
    Format(
        "lanl2017",
        _fields("time", "srcdevice", "dstdevice", dst_port="dstport", bytes="srcbytes", bytes_back="dstbytes"),
        marks="srcdevice+dstdevice",
        header="time duration srcdevice dstdevice protocol srcport dstport srcpackets dstpackets srcbytes dstbytes",
        row=r"[\d.]+,[\d.]+,[^,]+,[^,]+,\d+(,(Port)?\d+){2}(,\d+){4}",
        src_opens=True,
    ),
    Format(
        "lanl2015",
        _fields("time", "src", "dst", "srcport", "dstport", bytes="bytes"),
        header="time duration src srcport dst dstport protocol packets bytes",
        row=r"\d+,\d+(,C\d+,(N?\d+|\?)){2}(,(\d+|\?)){3}",
        hostless=True,
    ),
    Format(
        "lanl-auth",
        _fields("time", "src", "dst"),
        header="time srcuser dstuser src dst method logon orientation result",
        row=r"\d+(,[^,]+){7},(Success|Fail)",
        src_opens=True,
        hostless=True,
    ),
    Format(
        "lanl-redteam",
        _fields("time", "src", "dst"),
        header="time user src dst",
        row=r"\d+,[^,]+@[^,]+,C\d+,C\d+",
        src_opens=True,
    ),
    Format(
        "zeek",
        _fields(
            *("ts", "id.orig_h", "id.resp_h", "id.orig_p", "id.resp_p"),
            bytes="orig_ip_bytes orig_bytes",
            bytes_back="resp_ip_bytes resp_bytes",
            kind="_path",
        ),
        marks="id.orig_h _path+ts",
        kinds=("conn", "conn_red", "conn_long"),
        src_opens=True,
    ),
    Format(
        "goflow2",
        _fields(
            "time_flow_start_ns time_flow_start_ms time_flow_start time_received_ns time_received",
            *("src_addr", "dst_addr", "src_port", "dst_port"),
            bytes="bytes",
        ),
        marks="time_received_ns time_flow_start_ns time_received+src_addr time_flow_start+src_addr",
        hostless=True,
    ),
    Format(
        "pmacct",
        _fields(
            "timestamp_start timestamp_min stamp_inserted timestamp_export timestamp_arrival timestamp",
            *("ip_src", "ip_dst", "port_src", "port_dst"),
            bytes="bytes",
            kind="event_type",
        ),
        marks="ip_src+packets ip_src+timestamp_start ip_src+stamp_inserted writer_id",
        kinds=("purge", "log"),
        hostless=True,
    ),
    Format(
        "pmacct",
        _fields(
            "timestamp_start timestamp_min timestamp_export timestamp_arrival",
            *("src_ip", "dst_ip", "src_port", "dst_port"),
            bytes="bytes",
        ),
        marks="src_ip+timestamp_start src_ip+timestamp_min src_ip+timestamp_export src_ip+timestamp_arrival",
    ),
    Format(
        "nfdump",
        _fields(
            *("first t_first t_event", "src4_addr src6_addr", "dst4_addr dst6_addr", "src_port", "dst_port"),
            bytes="in_bytes",
            bytes_back="out_bytes",
        ),
        marks="src4_addr src6_addr export_sysid",
        hostless=True,
    ),
    Format(
        "nfdump",
        _fields(
            *("ts firstSeen", "sa srcAddr", "da dstAddr", "sp srcPort", "dp dstPort"),
            bytes="ibyt bytes inBytes",
            bytes_back="obyt outBytes",
        ),
        marks="ts+sa+da firstSeen+srcAddr",
        footer=r"Summary|flows,bytes.*|(\d+,){5}\d+|No match.*",
    ),
    Format(
        "suricata",
        _fields(
            *("flow.start netflow.start timestamp", "src_ip", "dest_ip", "src_port", "dest_port"),
            bytes="flow.bytes_toserver netflow.bytes",
            bytes_back="flow.bytes_toclient",
            kind="event_type",
            src_opened="event_type",
        ),
        marks="event_type+timestamp+dest_ip event_type+flow_id event_type+stats.uptime",
        kinds=("flow", "netflow"),
        opened={"flow": True},
    ),
    Format(
        "argus",
        _fields("StartTime", "SrcAddr", "DstAddr", "Sport", "Dport", bytes="TotBytes", src_opened="Dir", kind="Proto"),
        marks="StartTime+SrcAddr+Dir StartTime+SrcAddr+Sport",
        kinds=("!man",),
        opened={"->": True, "<->": True},
    ),
    Format(
        "cicflowmeter",
        _fields(
            *("Timestamp", "Src_IP Source_IP", "Dst_IP Destination_IP"),
            *("Src_Port Source_Port", "Dst_Port Destination_Port"),
            bytes="TotLen_Fwd_Pkts Total_Length_of_Fwd_Packets Total_Length_of_Fwd_Packet",
            bytes_back="TotLen_Bwd_Pkts Total_Length_of_Bwd_Packets Total_Length_of_Bwd_Packet",
        ),
        marks="Flow_ID+Timestamp+Flow_Duration Flow_ID+Timestamp+Src_IP+Protocol Timestamp+Flow_IAT_Mean",
        day_first=True,
    ),
    Format(
        "hubble",
        _fields(
            *(_hubble("time"), _hubble("IP.source"), _hubble("IP.destination")),
            _hubble("l4.TCP.source_port l4.UDP.source_port"),
            _hubble("l4.TCP.destination_port l4.UDP.destination_port"),
            src_opened=_hubble("is_reply reply"),
        ),
        marks="flow.IP.source flow.verdict IP.source+IP.destination+verdict node_name+lost_events.source",
        opened={"true": False, "false": True},
        hostless=True,
    ),
    Format(
        "ecs",
        _fields(
            *("event.start @timestamp", "source.ip source.address", "destination.ip destination.address"),
            *("source.port", "destination.port"),
            bytes="network.bytes source.bytes",
            kind="event.kind",
        ),
        marks="ecs.version @timestamp+source.ip event.start+source.ip",
        kinds=("event",),
        hostless=True,
    ),
    Format(
        "gcp-vpc",
        _fields(
            "jsonPayload.start_time timestamp",
            *(f"jsonPayload.connection.{name}" for name in ("src_ip", "dest_ip", "src_port", "dest_port")),
            bytes="jsonPayload.bytes_sent",
        ),
        marks="jsonPayload.connection.src_ip",
    ),
    Format(
        "aws-vpc",
        _fields("start end", "srcaddr pkt-srcaddr", "dstaddr pkt-dstaddr", "srcport", "dstport", bytes="bytes"),
        marks="log-status srcaddr+interface-id srcaddr+start+end pkt-srcaddr",
        header="version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end "
        "action log-status",
        row=r"2( \S+){9} \d+ \d+ \S+ (OK|NODATA|SKIPDATA)",
        embedded=r"^[0-9A-Za-z-][^ ]* [^ ]+ [^ ]",
        envelope="message logEvents",
        hostless=True,
    ),
    Format(
        "azure",
        _fields("time", "src", "dst", "srcport", "dstport", bytes="bytes", bytes_back="bytesback"),
        header="time src dst srcport dstport protocol direction decision state packets bytes packetsback bytesback",
        row=r"\d{10,13}(,[^,]+){2},\d+,\d+,\w+,[IO],[A-E](,[^,]*)*",
        embedded=r"^[0-9]{10,13},",
        envelope="flowRecords.flows properties.flows records",
        src_opens=True,
    ),
)
# A layout refers to a declaration by its key, since a product may write two quite different sets of names.
FORMATS = {f"{form.name}:{form.fields['src'].split()[0]}": form for form in (*_DECLARED, GENERIC)}


def candidates(name: str | None) -> dict[str, Format]:
    """The declarations that `--format` allows."""
    if name in (None, "parquet"):
        return FORMATS
    return {key: form for key, form in FORMATS.items() if form.name == ("csv" if name == "jsonl" else name)}


def is_marked(form: Format, names: Collection[str]) -> bool:
    """Whether these plain names show the format."""
    return any(all(plain(name) in names for name in mark.split("+")) for mark in form.marks.split())
