"""One log, written in every format from the formats' own descriptions. The benchmark uses these too."""

import io
import socket
import struct

import numpy as np
import polars as pl

START = 1_700_000_000  # 14 November 2023, so its dates read only one way
TIME, SRC, DST, SPORT, DPORT, BYTES = map(pl.col, ("time", "src", "dst", "src_port", "dst_port", "bytes"))


def make_log(rows=300, hosts=40, seconds=7200, seed=0):
    random = np.random.default_rng(seed)

    def addresses(network):
        numbers = pl.lit(pl.Series(random.integers(1, hosts, rows)))
        return pl.select(pl.format(f"10.{network}.{{}}.{{}}", numbers // 256, numbers % 256)).to_series()

    return pl.DataFrame(
        {
            "time": START + np.sort(random.integers(0, seconds, rows)),
            "src": addresses(1),
            "dst": addresses(2),
            "src_port": random.integers(49152, 65536, rows),
            "dst_port": random.choice([22, 53, 443, 445], rows),
            "bytes": random.integers(40, 100_000, rows),
        }
    )


def stamp(pattern, later=0):
    return pl.from_epoch(TIME + later).dt.strftime(pattern)


def _columns(values):
    return {
        name: value
        if isinstance(value, pl.Expr)
        else pl.struct(**_columns(value))
        if isinstance(value, dict)
        else pl.lit(value)
        for name, value in values.items()
    }


def table(log, names, values, separator=",", header=True):
    columns = _columns(dict(zip(names.split(","), values, strict=True)))
    return log.select(**columns).write_csv(separator=separator, include_header=header, quote_style="never").encode()


def rows(log, *values, separator=","):
    return table(log, ",".join(map(str, range(len(values)))), values, separator, header=False)


def records(log, **values):
    return log.select(**_columns(values)).write_ndjson().encode()


def parquet(log):
    log.with_columns(pl.from_epoch(TIME)).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


_ZEEK = {"ts": TIME.cast(pl.Float64), "uid": "CtPZjS20MLrsMUOJi2", "id.orig_h": SRC, "id.orig_p": SPORT}
_ZEEK |= {"id.resp_h": DST, "id.resp_p": DPORT, "proto": "tcp", "service": "-", "duration": 0.25, "conn_state": "SF"}
_ZEEK |= {"history": "ShADadFf", "orig_pkts": 5, "orig_ip_bytes": BYTES - 40, "resp_pkts": 1, "resp_ip_bytes": 40}


def zeek(log):
    header = "#separator \\x09\n#unset_field\t-\n#path\tconn\n#fields\t" + "\t".join(_ZEEK) + "\n#types\ttime\n"
    return header.encode() + rows(log, *_ZEEK.values(), separator="\t") + b"#close\t2023-11-15-01-00-00\n"


def nfdump_lines(log):
    times = {"first": stamp("%FT%T%.3f"), "last": stamp("%FT%T%.3f", 9)}
    ends = {"src_port": SPORT, "dst_port": DPORT, "src4_addr": SRC, "dst4_addr": DST}
    return records(log, type="FLOW", export_sysid=1, **times, in_packets=1, in_bytes=BYTES, proto=6, **ends)


def nfdump_array(log):
    lines = nfdump_lines(log).rstrip().replace(b"\n", b",\n").replace(b',"', b',\n\t"')
    return b"[\n" + lines.replace(b"{", b"{\n\t").replace(b"}", b"\n}") + b"]\n"


def aws(log):
    head = (2, 111122223333, "eni-0a1b2c3d4e5f60718")
    return rows(log, *head, SRC, DST, SPORT, DPORT, 6, 3, BYTES, TIME, TIME + 60, "ACCEPT", "OK", separator=" ")


def cloudwatch(log):
    log = log.with_columns(message=pl.read_lines(aws(log)).to_series())
    return records(log, logStreamName="eni-0a1b2c3d4e5f60718-all", timestamp=TIME * 1000, message=pl.col("message"))


def azure(log):
    tuples = pl.read_lines(rows(log, TIME * 1000, SRC, DST, SPORT, DPORT, 6, "O", "E", "NX", 1, BYTES, 0, 0))
    groups = tuples.group_by(pl.int_range(pl.len()) // 50, maintain_order=True).agg(flowTuples=pl.col("line"))
    flows = pl.concat_list(pl.struct(flowGroups=pl.concat_list(pl.struct("flowTuples", rule=pl.lit("Allow")))))
    body = records(groups, flowLogVersion=4, category="FlowLogFlowEvent", flowRecords={"flows": flows})
    return b'{"records":[' + body.rstrip().replace(b"\n", b",") + b"]}"


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def packed(address):
    return socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)


def protobuf_message(fields):
    return b"".join(
        varint(number << 3 | 2) + varint(len(value)) + value
        if isinstance(value, bytes)
        else varint(number << 3) + varint(value)
        for number, value in fields.items()
    )


def protobuf_messages(log):
    for time, src, dst, src_port, dst_port, size in log.iter_rows():
        times = {110: (time + 30) * 10**9, 111: time * 10**9}
        yield protobuf_message(
            {1: 4, 4: 7, 6: packed(src), 7: packed(dst), 9: size, 21: src_port, 22: dst_port, 38: 2} | times
        )


def flow_set(number, body):
    body += bytes(-len(body) % 4)
    return struct.pack("!HH", number, 4 + len(body)) + body


def template(number, fields):
    return struct.pack("!HH", number, len(fields)) + b"".join(struct.pack("!HH", *field) for field in fields)


def v9(*sets, seconds=START, uptime=0, sequence=0, domain=0, count=0):
    return struct.pack("!HH4I", 9, count or len(sets), uptime % 2**32, seconds, sequence, domain) + b"".join(sets)


def ipfix(*sets, seconds=START, sequence=0, domain=0):
    return struct.pack("!HH3I", 10, 16 + sum(map(len, sets)), seconds, sequence, domain) + b"".join(sets)


def v5(flows, seconds=START, uptime=0, sequence=0, sampling=0):
    head = struct.pack("!HH4I2H", 5, len(flows), uptime % 2**32, seconds, 0, sequence, 0, sampling)
    return head + b"".join(
        struct.pack(
            "!4s4s8x4I2H2xB9x",
            packed(src),
            packed(dst),
            1,
            size,
            *[(uptime - 1000 * (seconds - time)) % 2**32] * 2,
            *ports,
            6,
        )
        for time, src, dst, *ports, size in flows
    )


def ethernet(src, dst, src_port, dst_port, payload=b""):
    udp = struct.pack("!4H", src_port, dst_port, 8 + len(payload), 0) + payload
    if ":" in src:
        return bytes(12) + struct.pack("!HIHBB", 0x86DD, 6 << 28, len(udp), 17, 64) + packed(src) + packed(dst) + udp
    return bytes(12) + struct.pack("!HBxH4xBB2x", 0x800, 0x45, 20 + len(udp), 64, 17) + packed(src) + packed(dst) + udp


def sflow(flows, sequence=0, rate=1):
    def tagged(tag, body):
        body += bytes(-len(body) % 4)
        return struct.pack("!II", tag, len(body)) + body

    samples = []
    for _, *ends, size in flows:
        frame = ethernet(*ends)
        record = tagged(1, struct.pack("!4I", 1, size, 0, len(frame)) + frame)
        samples.append(tagged(1, struct.pack("!8I", 0, 3, rate, 0, 0, 1, 2, 1) + record))
    return struct.pack("!II4s4I", 5, 1, packed("192.0.2.1"), 0, sequence, 0, len(samples)) + b"".join(samples)


ENDS = [(8, 4), (12, 4), (7, 2), (11, 2), (1, 4)]


def ends(flow):
    _, src, dst, src_port, dst_port, size = flow
    return packed(src) + packed(dst) + struct.pack("!HHI", src_port, dst_port, size)


def datagrams(log, protocol):
    """Times of arrival, and payloads."""
    sent = 0
    parts = log.partition_by("time") if protocol == "sflow" else [log]
    for number, part in enumerate(
        some for whole in parts for some in whole.iter_slices(10 if protocol == "sflow" else 28)
    ):
        flows = part.rows()
        now = flows[-1][0] + 20
        uptime = 2**32 + 1000 * (now - START - 3600)  # it wraps after an hour
        if protocol == "sflow":
            yield flows[0][0], sflow(flows, number)
        elif protocol == "v5":
            yield now, v5(flows, now, uptime, sent)
        elif protocol == "v9":
            body = b"".join(
                ends(flow) + struct.pack("!II", *[(uptime - 1000 * (now - flow[0])) % 2**32] * 2) for flow in flows
            )
            sets = [flow_set(0, template(300, [*ENDS, (22, 4), (21, 4)]))] * (number % 20 == 0) + [flow_set(300, body)]
            yield now, v9(*sets, seconds=now, uptime=uptime, sequence=number, count=len(flows) + len(sets) - 1)
        else:
            body = b"".join(ends(flow) + struct.pack("!QQ", *[1000 * flow[0]] * 2) for flow in flows)
            sets = [flow_set(2, template(300, [*ENDS, (152, 8), (153, 8)]))] * (number % 20 == 0) + [
                flow_set(300, body)
            ]
            yield now, ipfix(*sets, seconds=now, sequence=sent)
        sent += len(flows)


def pcap(sent):
    frames = ((time, ethernet("192.0.2.1", "192.0.2.2", 40000, 2055, payload)) for time, payload in sent)
    head = struct.pack("<IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
    return head + b"".join(struct.pack("<4I", time, 0, len(frame), len(frame)) + frame for time, frame in frames)


def pcapng(sent):
    def block(kind, body):
        body += bytes(-len(body) % 4)
        return struct.pack(">II", kind, 12 + len(body)) + body + struct.pack(">I", 12 + len(body))

    blocks = [block(0x0A0D0D0A, struct.pack(">IHHq", 0x1A2B3C4D, 1, 0, -1))]
    blocks.append(block(1, struct.pack(">HHIHHB3xI", 1, 0, 65535, 9, 1, 9, 0)))  # nanoseconds
    for time, payload in sent:
        frame = ethernet("2001:db8::1", "2001:db8::2", 40000, 6343, payload)
        blocks.append(block(6, struct.pack(">IQII", 0, time * 10**9, len(frame), len(frame)) + frame))
    return b"".join(blocks)


_ISO = stamp("%FT%T%.9fZ")
# By "format" or "format/variety".
WRITERS = {
    "csv": lambda log: log.write_csv().encode(),
    "csv/iso": lambda log: log.with_columns(stamp("%FT%TZ")).write_csv().encode(),
    "csv/quoted": lambda log: log.write_csv(quote_style="always").encode(),
    "csv/spaces": lambda log: log.write_csv(separator=" ").encode(),
    "jsonl": lambda log: log.write_ndjson().encode(),
    "parquet": parquet,
    "lanl2017": lambda log: rows(log, TIME, 3, SRC, DST, 6, pl.format("Port{}", SPORT), DPORT, 4, 1, BYTES - 40, 40),
    "lanl2015": lambda log: rows(log, TIME, 0, SRC, SPORT, DST, DPORT, 6, 4, BYTES),
    "lanl-auth": lambda log: rows(log, TIME, "U7@DOM1", "U7@DOM1", SRC, DST, "?", "Network", "LogOn", "Success"),
    "lanl-redteam": lambda log: rows(log, TIME, "U7@DOM1", SRC, DST),
    "zeek": zeek,
    "zeek/json": lambda log: records(log, **_ZEEK),
    "zeek/json-iso": lambda log: records(
        log, **{name.replace(".", "_"): value for name, value in _ZEEK.items()} | {"ts": stamp("%FT%T%.6fZ")}
    ),
    "goflow2": lambda log: records(
        log,
        type="IPFIX",
        time_received_ns=(TIME + 30) * 10**9,
        time_flow_start_ns=TIME * 10**9,
        bytes=BYTES,
        src_addr=SRC,
        dst_addr=DST,
        proto="TCP",
        src_port=SPORT,
        dst_port=DPORT,
    ),
    "goflow2/v1": lambda log: records(
        log,
        TimeReceived=TIME + 30,
        TimeFlowStart=TIME,
        Bytes=BYTES,
        SrcAddr=SRC,
        DstAddr=DST,
        SrcPort=SPORT,
        DstPort=DPORT,
    ),
    "goflow2/protobuf": lambda log: b"".join(varint(len(one)) + one + b"\n" for one in protobuf_messages(log)),
    "pmacct": lambda log: records(
        log,
        event_type="purge",
        ip_src=SRC,
        ip_dst=DST,
        port_src=SPORT,
        port_dst=DPORT,
        timestamp_start=stamp("%F %T%.6f"),
        stamp_inserted=stamp("%F %H:00:00"),
        packets=1,
        bytes=BYTES,
    ),
    "pmacct/csv": lambda log: table(
        log,
        "SRC_IP,DST_IP,SRC_PORT,DST_PORT,TIMESTAMP_START,PACKETS,BYTES",
        (SRC, DST, SPORT, DPORT, stamp("%F %T%.6f"), 1, BYTES),
    ),
    "nfdump": lambda log: table(
        log,
        "firstSeen,duration,proto,srcAddr,srcPort,dstAddr,dstPort,packets,bytes,flows",
        (stamp("%F %T%.3f"), 0.5, 6, SRC, SPORT, DST, DPORT, 1, BYTES, 1),
    ),
    "nfdump/summary": lambda log: (
        table(
            log,
            "ts,te,td,sa,da,sp,dp,pr,ipkt,ibyt,opkt,obyt",
            (stamp("%F %T"), stamp("%F %T", 9), 9, SRC, DST, SPORT, DPORT, "TCP", 1, BYTES, 0, 0),
        )
        + b"Summary\nflows,bytes,packets,avg_bps,avg_pps,avg_bpp\n1,2,3,4,5,6\n"
    ),
    "nfdump/json": nfdump_lines,
    "nfdump/array": nfdump_array,
    "suricata": lambda log: records(
        log,
        timestamp=stamp("%FT%T%.6f+0100", 3700),
        flow_id=81,
        event_type="flow",
        src_ip=SRC,
        src_port=SPORT,
        dest_ip=DST,
        dest_port=DPORT,
        proto="TCP",
        flow={"bytes_toserver": BYTES - 40, "bytes_toclient": 40, "start": stamp("%FT%T%.6f+0100", 3600)},
    ),
    "argus": lambda log: table(
        log,
        "StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,TotPkts,TotBytes",
        (stamp("%Y/%m/%d %T%.6f"), 0.5, "tcp", SRC, SPORT, "   ->", DST, DPORT, "CON", 2, BYTES),
    ),
    "cicflowmeter": lambda log: table(
        log,
        "Flow ID, Source IP, Source Port, Destination IP, Destination Port, Protocol, Timestamp, Flow Duration,"
        "Total Length of Fwd Packets, Total Length of Bwd Packets," + ",".join(f"Feature {n}" for n in range(70)),
        (
            SRC + "-" + DST,
            SRC,
            SPORT,
            DST,
            DPORT,
            6,
            stamp("%d/%m/%Y %I:%M:%S %p"),
            9,
            BYTES.cast(pl.Float64),
            0.0,
            *[1.25] * 70,
        ),
    ),
    "hubble": lambda log: records(
        log,
        flow={"time": _ISO, "verdict": "FORWARDED", "IP": {"source": SRC, "destination": DST}}
        | {"l4": {"TCP": {"source_port": SPORT, "destination_port": DPORT}}, "is_reply": False},
        node_name="node-1",
        time=_ISO,
    ),
    "ecs": lambda log: records(
        log,
        **{"@timestamp": stamp("%FT%T%.3fZ", 60), "event": {"kind": "event", "start": stamp("%FT%T%.3fZ")}},
        source={"ip": SRC, "port": SPORT},
        destination={"ip": DST, "port": DPORT},
        network={"bytes": BYTES},
        ecs={"version": "8.11.0"},
    ),
    "gcp-vpc": lambda log: records(
        log,
        jsonPayload={"connection": {"src_ip": SRC, "dest_ip": DST, "src_port": SPORT, "dest_port": DPORT}}
        | {"start_time": _ISO, "bytes_sent": BYTES.cast(pl.String), "reporter": "SRC"},
        timestamp=stamp("%FT%T%.9fZ", 8),
    ),
    "aws-vpc": aws,
    "aws-vpc/custom": lambda log: table(
        log,
        "vpc-id,start,end,dstaddr,srcaddr,dstport,srcport,bytes,log-status",
        ("vpc-1", TIME, TIME + 60, DST, SRC, DPORT, SPORT, BYTES, "OK"),
        " ",
    ),
    "aws-vpc/cloudwatch": cloudwatch,
    "azure": azure,
    "netflow/v5": lambda log: pcap(datagrams(log, "v5")),
    "netflow/v9": lambda log: pcap(datagrams(log, "v9")),
    "netflow/ipfix": lambda log: pcap(datagrams(log, "ipfix")),
    "netflow/ipfix-file": lambda log: b"".join(payload for _, payload in datagrams(log, "ipfix")),
    "netflow/sflow": lambda log: pcapng(datagrams(log, "sflow")),
}
