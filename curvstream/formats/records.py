"""The one reader of JSON: it recognises records by their keys, and takes the fields that it needs from each line."""

import functools
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from curvstream.errors import InputError
from curvstream.formats.catalog import GENERIC, candidates, plain
from curvstream.formats.headers import find_header
from curvstream.formats.layout import BROKEN, NUMERIC_ROLES, Layout, Place, find_layout, label, lacking, require
from curvstream.formats.lines import as_text, count_lines, lines_of, to_block
from curvstream.settings.reading import ReadingSettings

_CHUNK = 2000  # lines
_KEY_DEPTH = 8
_ENVELOPE = re.compile(rb'\s*\{\s*"(records|events|flows|data|items|results)"\s*:\s*\[')
_ARRAY = re.compile(rb"\s*\[\s*[\[\]{]")
_SPREAD = re.compile(rb'\s*\{([^\n]*\}[ \t]*\{"|[^\n]*[^\s}]\s*\n\s*"|\s*\n\s*")')


def document_level(head: bytes) -> int | None:
    """How many brackets surround the records, where the text is JSON but not JSON lines."""
    return 2 if _ENVELOPE.match(head) else 1 if _ARRAY.match(head) else 0 if _SPREAD.match(head) else None


def _load(line: str) -> dict[str, Any] | None:
    try:
        record = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def leaves(record: Mapping[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[Place, Any]]:
    for key, value in record.items():
        if isinstance(value, Mapping) and len(above) < _KEY_DEPTH:
            yield from leaves(value, (*above, key))
        elif all(map(str.isprintable, (*above, key))):
            yield [*above, key], value


def recognise(lines: list[str], settings: ReadingSettings) -> Layout:
    """The layout of a feed that begins with these lines."""
    found = [leaf for line in lines for leaf in leaves(_load(line) or {})]
    if not found:
        line = next((line for line in lines if line.strip()), "")
        raise InputError(f"{line[:200]!r} is not a JSON object with fields, nested 1024 levels deep at most")
    names = {".".join(place): place for place, _ in found}
    layout = find_layout(names, settings)
    missing = lacking(layout, settings)
    if missing and (embedded := _embedded_layout(lines, names, settings)):
        return embedded
    # Keys come and go between records, so look for those that these lines lack too.
    chosen = {item.partition("=")[0] for item in settings.columns}
    usual = {role: role for role in ("src_port", "dst_port", "bytes")}
    for role, spellings in (usual if layout.form is GENERIC else layout.form.fields).items():
        if role not in chosen and not (role == "time" and (missing == ["time"] or settings.time_format == "arrival")):
            declared = [_place_of(name, layout.places.get(role, [])) for name in spellings.split()]
            layout.places[role] = declared + [place for place in layout.places.get(role, []) if place not in declared]
    types: dict[str, set[type]] = {}
    for place, value in found:
        types.setdefault(label(place), set()).add(type(value))
    numeric = (place for role in NUMERIC_ROLES for place in layout.places.get(role, []))
    # JSON's 1 and 1.5 are of one type, and Polars would cut the second to the first.
    times = [label(place) for place in layout.places.get("time", [])]
    layout.numeric = {name: name not in times for name in map(label, numeric) if types.get(name, {str}) <= {int, float}}
    return require(layout, names, settings)


def _place_of(name: str, seen: list[Place]) -> Place:
    return next((place for place in seen if plain(".".join(place)) == plain(name)), name.split("."))


def _embedded_layout(lines: list[str], names: Mapping[str, Place], settings: ReadingSettings) -> Layout | None:
    for form in candidates(settings.format).values():
        if names.keys() & form.envelope.split():
            rows = embedded_rows(pl.Series(lines), form.embedded)["row"].drop_nulls().head(100).to_list()
            if rows:
                layout, _ = find_header(rows, settings)
                layout.embedded = form.embedded
                return layout
    return None


def embedded_rows(lines: pl.Series, pattern: str) -> pl.DataFrame:
    """The JSON strings that match, each as a `row` with the `index` of its line. A line with none has a null row."""
    strings = lines.to_frame("row").lazy().select(pl.col("row").str.split('"')).with_row_index()
    found = strings.explode("row", empty_as_null=True).filter(pl.col("row").str.contains(pattern)).collect()
    bare = pl.repeat(True, len(lines), eager=True).scatter(found["index"], False).arg_true().to_frame("index")
    return pl.concat([found, bare], how="diagonal").sort("index", maintain_order=True) if bare.height else found


def read_fields(block: bytes, layout: Layout) -> pl.DataFrame:
    """The values that the layout uses, with one row for each line."""
    places = {label(place): place for group in layout.places.values() for place in group}
    if (fields := _parse(block, places, layout.number_types, count_lines(block))) is not None:
        return fields
    lines = lines_of(block)
    shaped = lines.str.contains(r"^\s*\{.*\}\s*$")
    lines = lines.set(~shaped, "{}")
    parts = [_parse_slowly(lines.slice(start, _CHUNK), places) for start in range(0, len(lines), _CHUNK)]
    return pl.concat(parts).with_columns(pl.col(BROKEN) | ~shaped)


def _parse(block: bytes, places: Mapping[str, Place], types: Mapping[str, Any], count: int) -> pl.DataFrame | None:
    tree: dict[str, Any] = {}
    for name, place in sorted(places.items(), key=lambda item: -len(item[1])):
        functools.reduce(lambda branch, key: branch.setdefault(key, {}), place[:-1], tree).setdefault(
            place[-1], types.get(name, pl.String)
        )

    def schema(branch: dict[str, Any]) -> dict[str, Any]:
        return {key: pl.Struct(schema(value)) if isinstance(value, dict) else value for key, value in branch.items()}

    try:
        fields = pick(pl.read_ndjson(as_text(block), schema=schema(tree)), places)
    except pl.exceptions.PolarsError:
        return None
    return fields if fields.height == count and not any(kind.is_nested() for kind in fields.dtypes) else None


def pick(frame: pl.DataFrame, places: Mapping[str, Place]) -> pl.DataFrame:
    """A column for each place, from a frame that holds structs."""
    return pl.DataFrame(
        {
            name: functools.reduce(lambda column, key: column.struct[key], place[1:], frame[place[0]])
            for name, place in places.items()
        }
    )


def _parse_slowly(lines: pl.Series, places: Mapping[str, Place]) -> pl.DataFrame:
    """Polars gives up on all its lines for a fault in one, so those near a fault are parsed one by one."""
    if (fields := _parse(to_block(lines), places, {}, len(lines))) is not None:
        return fields.with_columns(pl.lit(False).alias(BROKEN))

    def text(value: Any, place: Place) -> str | None:
        for key in place:
            value = value.get(key) if isinstance(value, dict) else None
        return (
            value.encode(errors="replace").decode()
            if isinstance(value, str)
            else None
            if value is None
            else json.dumps(value)
        )

    records = [_load(line) for line in lines]
    columns = {
        name: pl.Series([text(record, place) for record in records], dtype=pl.String) for name, place in places.items()
    }
    return pl.DataFrame(columns | {BROKEN: pl.Series([record is None for record in records])})
