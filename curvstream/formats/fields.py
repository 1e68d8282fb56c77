"""A feed's own fields to the columns of a batch, and why a row is not a flow. Every format ends here."""

from typing import cast

import polars as pl

from curvstream.formats.flows import MAX_BYTES, MAX_EXAMPLES, OPAQUE_PORT, Batch, Reject
from curvstream.formats.layout import BROKEN, OVERFLOW, Layout, label
from curvstream.formats.spellings import to_numbers
from curvstream.formats.times import Clock

MAX_HOST = 255
_MAX_PORT = 1 << 20  # LANL's opaque ports are beyond the real ones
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

    def whole(role: str, limit: int) -> pl.Series:
        values = column(role)
        if clock.decimal_comma and values.dtype == pl.String:  # where 1.234 is a thousand and more
            values = values.str.replace(r"^(\s*[0-9]{1,3})\.([0-9]{3}\s*)$", "$1$2")
        return _whole(values, limit)

    form, has = layout.form, layout.places
    clock.decimal_comma = layout.separator == ";"
    if clock.day_first is None:
        clock.day_first = form.day_first
    (src, long_src), (dst, long_dst) = _host(column("src")), _host(column("dst"))
    times = _times(fields, layout, clock, arrival)
    flows = {"time": times, "src": src, "dst": dst}
    flows |= {role: whole(role, _MAX_PORT).cast(pl.Int32) for role in ("src_port", "dst_port") if role in has}
    if "bytes" in has:
        flows["bytes"] = whole("bytes", MAX_BYTES)
        if "bytes_back" in has:
            back = whole("bytes_back", MAX_BYTES)
            flows["bytes"] = (flows["bytes"] + back.fill_null(0)).fill_null(back)
    if form.src_opens:
        flows["src_opened"] = pl.repeat(True, fields.height, eager=True)
    elif "src_opened" in has:
        said = column("src_opened").cast(pl.String)
        meaning = {value: form.opened.get(value.strip().lower()) for value in said.drop_nulls().unique()}
        flows["src_opened"] = said.replace_strict(meaning, default=None, return_dtype=pl.Boolean)
    if "site" in has:
        flows["site"] = column("site").cast(pl.String).str.strip_chars()
    frame = pl.DataFrame(flows)
    if site := clock.settings.site:
        frame = frame.with_columns(site=pl.col("site").fill_null(site) if "site" in has else pl.lit(site))

    faults = [(fields[BROKEN], NOT_JSON)] if BROKEN in fields.columns else []
    if "kind" in has:
        kind = column("kind").cast(pl.String)
        other = kind == form.kinds[0][1:] if form.kinds[0].startswith("!") else ~kind.is_in(form.kinds)
        faults.append((other, SKIP))
    if OVERFLOW in fields.columns and fields[OVERFLOW].null_count() < fields.height:
        faults.append((fields[OVERFLOW].str.strip_chars() != "", f"more than {layout.width} fields"))
    if times.has_nulls():
        faults.append((times.is_null(), BAD_TIME))
    if src.has_nulls() or dst.has_nulls():
        faults.append((src.is_null() | dst.is_null(), SKIP if form.hostless else "no source or no destination"))
    faults += [
        (long, f"a host name of more than {MAX_HOST} bytes") for long in (long_src, long_dst) if long is not None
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
        if other.count() and (seconds.has_nulls() or _outside(seconds, 1, 1 << 62)):
            unset = first.is_null() & seconds.is_null() | (seconds == 0).fill_null(False)
            seconds = clock.seconds(other).fill_null(seconds).zip_with(unset, seconds)
    return seconds


def _host(values: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """Names, null where there is none, and which are too long if any is."""
    values = values.cast(pl.String)
    sizes = values.str.len_bytes()
    if _outside(sizes, 2, MAX_HOST):
        return values.set(values.is_in(["", " ", "-", "?"]), None), sizes > MAX_HOST
    return values, None


def _outside(numbers: pl.Series, low: int, high: int) -> bool:
    least, most = cast("int | None", numbers.min()), cast(int, numbers.max())
    return least is not None and (least < low or most > high)


def _whole(values: pl.Series, limit: int) -> pl.Series:
    """Null where a value is not a number from 0 to the limit."""
    whole = values.cast(pl.Int64, strict=False)
    if values.dtype == pl.String and whole.null_count() > values.null_count():
        if limit == _MAX_PORT:
            prefix = "Port" if values.str.starts_with("Port").any() else "N"
            whole = whole.fill_null(values.str.strip_prefix(prefix).cast(pl.Int64, strict=False) + OPAQUE_PORT)
        if whole.null_count() > values.null_count():
            whole = whole.fill_null(to_numbers(values).cast(pl.Int64, strict=False))
    return whole.set(~whole.is_between(0, limit), None) if _outside(whole, 0, limit) else whole
