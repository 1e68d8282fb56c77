"""A feed's own fields to the columns of a batch, and why a row is not a flow. Every format ends here."""

import polars as pl

from curvstream.formats.delimited import NO_VALUE
from curvstream.formats.flows import MAX_EXAMPLES, OPAQUE_PORT, Batch, Reject
from curvstream.formats.layout import BROKEN, OVERFLOW, Layout, label
from curvstream.formats.times import Clock, to_numbers

MAX_HOST = 255
FAULT = "fault"  # a column that says why a row is not a flow; null where it is one
SKIP = "skip"  # the fault of a record of another kind
IGNORE = "ignore"  # the fault of a line that is no record
NOT_JSON = "not a JSON object, or nested too deep"
BAD_TIME = "the time cannot be read (see --time-format)"


def to_flows(fields: pl.DataFrame, layout: Layout, clock: Clock, arrival: float) -> pl.DataFrame:
    """A flow for each row, with a `FAULT` column unless all are sound."""

    def column(role: str) -> pl.Series:
        first, *others = (fields[label(place)] for place in layout.places[role])
        for other in others:
            if first.has_nulls() and other.null_count() < len(other):
                first = (
                    other
                    if first.null_count() == len(first)
                    else first.cast(pl.String).fill_null(other.cast(pl.String))
                )
        return first

    form, has = layout.form, layout.places
    flows = {"time": _times(fields, layout, clock, arrival), "src": _host(column("src")), "dst": _host(column("dst"))}
    flows |= {role: _port(column(role)) for role in ("src_port", "dst_port") if role in has}
    if sizes := [_whole(column(role)) for role in ("bytes", "bytes_back") if role in has]:
        flows["bytes"] = (
            pl.select(pl.sum_horizontal(size.alias(str(n)) for n, size in enumerate(sizes))).to_series()
            if len(sizes) > 1
            else sizes[0]
        )
    if form.src_opens:
        flows["src_opened"] = pl.repeat(True, fields.height, eager=True)
    elif "src_opened" in has:
        said = column("src_opened").cast(pl.String)
        meaning = {value: form.opened.get(value.strip().lower()) for value in said.drop_nulls().unique()}
        flows["src_opened"] = said.replace_strict(meaning, default=None, return_dtype=pl.Boolean)
    if "site" in has:
        flows["site"] = column("site").cast(pl.String)
    frame = pl.DataFrame(flows)
    if site := clock.settings.site:
        frame = frame.with_columns(site=pl.col("site").fill_null(site) if "site" in has else pl.lit(site))

    no_time, no_host = flows["time"].is_null(), flows["src"].is_null() | flows["dst"].is_null()
    faults = [(fields[BROKEN], NOT_JSON)] if BROKEN in fields.columns else []
    if "kind" in has:
        kind = column("kind").cast(pl.String)
        other = kind == form.kinds[0][1:] if form.kinds[0].startswith("!") else ~kind.is_in(form.kinds)
        faults.append((other, SKIP))
    if OVERFLOW in fields.columns and fields[OVERFLOW].null_count() < fields.height:
        faults.append((fields[OVERFLOW].str.strip_chars() != "", f"more than {layout.width} fields"))
    faults += [
        (no_time, BAD_TIME),
        (no_host, SKIP if form.hostless else "no source or no destination"),
        (
            (flows["src"].str.len_bytes() > MAX_HOST) | (flows["dst"].str.len_bytes() > MAX_HOST),
            f"a host name of more than {MAX_HOST} bytes",
        ),
    ]
    found = [pl.when(where).then(pl.lit(reason)) for where, reason in faults if where.any()]
    return frame.with_columns(pl.coalesce(found).alias(FAULT)) if found else frame


def to_batch(rows: pl.DataFrame, where: str, numbers: pl.Series, texts: pl.Series | None = None) -> Batch:
    """Keep the sound rows of `to_flows`, and count the others. A row is found at `where` and its number."""
    faults = rows[FAULT]
    rejected = (~faults.is_in([SKIP, IGNORE])).arg_true()
    return Batch(
        rows.filter(faults.is_null()).drop(FAULT),
        skipped=int((faults == SKIP).sum()),
        rejected=len(rejected),
        examples=[
            Reject(f"{where} {numbers[n]}", faults[n], "" if texts is None else texts[n][:200])
            for n in rejected.head(MAX_EXAMPLES)
        ],
        reasons=dict(faults.gather(rejected).value_counts().sort(FAULT).iter_rows()),
    )


def _times(fields: pl.DataFrame, layout: Layout, clock: Clock, arrival: float) -> pl.Series:
    if "time" not in layout.places:
        return pl.repeat(arrival, fields.height, dtype=pl.Float64, eager=True)
    first, *others = (fields[label(place)] for place in layout.places["time"])
    if "date" in layout.places:
        date = fields[label(layout.places["date"][0])].cast(pl.String).str.strip_chars()
        of_day = first.cast(pl.String).str.contains(r"^\s*\d\d?:\d\d")
        first = (date + " " + first.cast(pl.String)).zip_with(of_day.fill_null(False), first.cast(pl.String))
    seconds = clock.seconds(first)
    for other in others:
        # Collectors write zero for a time that the exporter did not send.
        unset = first.is_null() & seconds.is_null() | (seconds == 0).fill_null(False)
        if other.null_count() < len(other) and unset.any():
            seconds = clock.seconds(other).fill_null(seconds).zip_with(unset, seconds)
    return seconds


def _host(values: pl.Series) -> pl.Series:
    values = values.cast(pl.String)
    if (values.str.len_bytes() <= 1).any():
        return values.set(values.is_in(["", " ", *NO_VALUE]).fill_null(False), None)
    return values


def _whole(values: pl.Series) -> pl.Series:
    whole = values.cast(pl.Int64, strict=False)
    if values.dtype == pl.String and whole.null_count() > values.null_count():
        rest = values.filter(whole.is_null()).drop_nulls().unique()
        whole = whole.fill_null(
            values.replace_strict(rest, to_numbers(rest).cast(pl.Int64, strict=False), default=None)
        )
    return whole.clip(0, 1 << 48)


def _port(values: pl.Series) -> pl.Series:
    ports = values.cast(pl.Int32, strict=False)
    if values.dtype == pl.String and ports.null_count() > values.null_count():
        prefix = "Port" if values.str.starts_with("Port").any() else "N"
        ports = ports.fill_null(values.str.strip_prefix(prefix).cast(pl.Int32, strict=False) + OPAQUE_PORT)
        if ports.null_count() > values.null_count():
            ports = ports.fill_null(_whole(values).cast(pl.Int32, strict=False))
    return ports.set((ports < 0).fill_null(False), None) if (ports < 0).any() else ports
