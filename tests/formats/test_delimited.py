import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from curvstream.errors import InputError
from curvstream.formats.flows import OPAQUE_PORT

CLEAN = [(10.0, "a", "b", 80), (20.5, "c", "d", 443)]


@pytest.mark.parametrize(
    "text",
    [
        "time;src;dst;dst_port\n10;a;b;80\n20,5;c;d;443",
        "Time (s)\tSource IP\t Destination-IP \tDst Port\n10\ta\tb\t80\n20.5\tc\td\t443\n",
        "  time  src  dst  port\n  10    a    b    80\n  20.5  c\td    443\n",
        "time|src|dst|dport\r10|a|b|80\r20.5|c|d|443\r",
        '"time", "src", "dst", "dst_port"\n"10", "a", "b", "80"\n"20.5", "c", "d", "443"\n',
        "sep=,\nSource to target, by time,,,\n,,,\ntime,src,dst,dst_port,\n10,a,b,80,\n,,,,\n\n20.5,c,d,443,\n",
        "# time,src,dst,dst_port\n10,a,b,80.0\n#15,x,y,22\n 20.5 ,c,d, 443\n",
        'time,note,src,dst,dst_port\n10,"two\nlines, ""quoted""",a,b,80\n20.5,a 5" disk,c,d,443\n',
        "time,src,dst,dst_port\n10,a,b,80\ntime,src,dst,dst_port\ndst_port,dst,src,time\n443,d,c,20.5\n",
        b"time,src,dst,dst_port,note\n10,a,b,80,caf\xe9\n20.5,c,d,443,\n",
    ],
)
def test_files_as_people_save_them(read, text):
    batch = read(text)
    assert (batch.flows.select("time", "src", "dst", "dst_port").rows(), batch.rejected) == (CLEAN, 0)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("a,b,10,x\nc,d,20.5,y\n", "src,dst,time"),
        ("% a network\na b 1 10\nc d 1 20.5\n", "src,dst,-,time"),
        ("An export\nwho;whom;when\na;b;10\nc;d;20.5\n", "src,dst,time"),
        ("time,dst,src\n10,b,a\n20.5,d,c\n", "src,dst,time"),
        ("time,src,dst\n10,b,a\n20.5,d,c\n", "time,dst,src"),
        ("when,whom,who\n10,b,a\n20.5,d,c\n", "who,whom,when"),
        ("time,Whom,Who,src\n10,b,a,x\n20.5,d,c,x\n", "src=who,dst=whom"),
        ("vpc-1 b a 10 OK\nvpc-1 - - 15 NODATA\nvpc-1 d c 20.5 OK\n", "vpc-id,dstaddr,srcaddr,start,log-status"),
        ("a b 1970-01-01 00:00:10\nc d 1970-01-01 00:00:20.5\n", "src,dst,date,time"),
    ],
)
def test_columns(read, text, columns):
    batch = read(text, columns=columns)
    assert (batch.flows.rows(), batch.rejected) == ([row[:3] for row in CLEAN], 0)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("1,a,b\n2,a,c\n", {}, "'1,a,b'.*--columns"),
        ("who,whom,time\na,b,1\n", {}, "no field for src or dst among 'who'.*--columns src=NAME,dst=NAME"),
        ("src,dst\na,b\n", {}, "--columns time=NAME.*--time-format arrival"),
        ("time,src,dst\n1,a,b\n", {"columns": "dst_port=service"}, "no field for dst_port"),
        ("time,src,dst\n1,a,b\n", {"columns": "colour=red"}, "'colour' is not one of"),
        ("a,b,c\nd,e,f\n", {"columns": "src,dst,time"}, "do not hold src,dst,time; check --columns"),
        ("1,a,b\n", {"format": "lanl2015"}, "check --format"),
        ("time,src,dst\nsoon,a,b\n", {}, "no usable rows.*line 2: the time cannot be read.*'soon,a,b'"),
        ("time,src,dst\n" + "1,a,b\n" * 80 + "1,,b\n" * 20, {}, "20 of 100 rows.*--max-rejected.*line 82: no source"),
        ("time,src,dst\n1,a,b\n".encode("utf-16"), {}, "UTF-16"),
        ("time,src,dst\n" + "".join(f"{45000 + n / 86400:.10f},a,b\n" for n in range(9)), {}, "--time-format excel"),
        (b"PK\x03\x04", {}, "zip archive"),
    ],
)
def test_refusals_name_the_cause(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_bad_rows_are_counted_by_reason(read):
    rows = ["1,a,b,80"] * 9 + [
        "nan,a,b,80",
        "2,?,b,80",
        "3,a,b,80,4,c",
        f"4,{'x' * 300},b,80",
        "5,a,b",
        "6,a,b,80",
        "7,a,10.0",
    ]
    batch = read("time,src,dst,port\n" + "\n".join(rows))
    assert batch.flows["time"].to_list() == [1] * 9 + [5, 6]
    assert [(example.where.split()[-1], example.reason.split(" (")[0]) for example in batch.examples] == [
        ("11", "the time cannot be read"),
        ("12", "no source or no destination"),
        ("13", "more than 4 fields"),
        ("14", "a host name of more than 255 bytes"),
        ("17", "the last line is cut short"),
    ]
    assert sum(batch.reasons.values()) == batch.rejected == 5


def test_a_bad_first_row_is_no_title(read):
    assert read("x,1,2\n5,1,2\n6,1,2\n", columns="time,src,dst").rejected == 1


def test_opaque_ports_stay_apart_from_real_ones(read):
    batch = read("1,0,C1,N80,C2,80,6,1,52\n1,0,C1,?,C2,N7,6,1,52\n1,0,C1,5,?,7,6,1,52\n")
    assert batch.flows.select("src_port", "dst_port").rows() == [(OPAQUE_PORT + 80, 80), (None, OPAQUE_PORT + 7)]
    assert batch.skipped == 1


def test_numbers_beside_semicolons_have_decimal_commas(read):
    assert read("time;src;dst;bytes\n1,500;a;b;9.111\n").flows.rows() == [(1.5, "a", "b", 9111)]
    assert read('time,src,dst,bytes\n"1,500",a,b,"9,111"\n').flows.rows() == [(1500, "a", "b", 9111)]


def test_a_site_column_beats_the_setting(read):
    assert read("time,src,dst,site\n1,a,b,west\n2,a,b,\n", site="east").flows["site"].to_list() == ["west", "east"]


def test_argus_says_who_began(read):
    header = "StartTime,Proto,SrcAddr,Sport,Dir,DstAddr,Dport\n"
    batch = read(header + "1,man,0,0,,0,0\n2,tcp,a,1,  <->,b,2\n3,icmp,a,0x0008,  <?>,b,\n")
    assert (batch.flows["src_opened"].to_list(), batch.skipped) == ([True, None], 1)


ROWS = ["1,a,b,80", "2.5,c,d,", '3,"e",f,22', "x,a,b,1", "", "# note", "4,a", "5,a,b,1,2", "time,src,dst,port"]
ROWS += ["2024-01-02 03:04:05,a,b,7", "2024-01-02T03:04:05+01:00,a,b,7", "1700000000123,a,b,x", '6,a,b,"one\n\nmore"']


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(st.lists(st.sampled_from(ROWS), max_size=12), st.integers(1, 60))
def test_the_result_does_not_depend_on_where_blocks_are_cut(read, block_size, rows, size):
    text = "\n".join(["time,src,dst,port", "0,a,b,1", *rows, ""])
    block_size(1 << 20)
    whole = read(text, max_rejected=1)
    block_size(size)
    cut = read(text, max_rejected=1)
    assert (cut.flows.rows(), cut.reasons, cut.examples) == (whole.flows.rows(), whole.reasons, whole.examples)
