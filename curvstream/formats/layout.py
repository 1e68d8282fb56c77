"""Which field of a feed holds what, worked out from its names and `--columns`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from curvstream.errors import InputError
from curvstream.formats.catalog import FORMATS, GENERIC, Format, candidates, is_marked, plain
from curvstream.settings.reading import ReadingSettings

# Beside a column for each place, a reader may give these two.
OVERFLOW = "\toverflow"  # the field after a row's last
BROKEN = "\tbroken"  # whether the line is something other than a JSON object
NUMERIC_ROLES = ("time", "src_port", "dst_port", "bytes", "bytes_back")
Place = list[str]  # a column's number, or the keys that lead to a JSON value


@dataclass
class Layout:
    """All that is needed to read more of a feed. It holds only what JSON can."""

    key: str  # of the declaration
    places: dict[str, list[Place]]  # for each role, where to look, best first
    separator: str = ""  # empty for JSON
    width: int = 0  # of a row, where more fields than that are a fault
    numeric: dict[str, bool] = field(default_factory=dict)  # labels of places that have held numbers: all whole?
    embedded: str = ""  # the pattern that finds the rows, where they are strings inside JSON records

    @property
    def form(self) -> Format:
        return FORMATS[self.key]

    @property
    def number_types(self) -> dict[str, type[pl.DataType]]:
        return {name: pl.Int64 if whole else pl.Float64 for name, whole in self.numeric.items()}

    @property
    def name(self) -> str:
        return "jsonl" if self.form is GENERIC and not self.separator else self.form.name


def label(place: Place) -> str:
    return "\t".join(place)


def in_order(settings: ReadingSettings) -> list[str]:
    """The names that `--columns` gives to the columns, if it lists them in order."""
    return [item for item in settings.columns if "=" not in item]


def find_layout(names: Mapping[str, Place], settings: ReadingSettings, key: str = "") -> Layout:
    """Match a header or a record's keys to a declaration. The result may lack roles: see `require`."""
    known = {plain(name): place for name, place in reversed(list(names.items()))}
    allowed = candidates(settings.format) or FORMATS
    key = key or next((key for key, form in allowed.items() if is_marked(form, known)), list(allowed)[-1])
    layout = Layout(key, {})
    for form in (layout.form, GENERIC):
        for role, spellings in form.fields.items():
            found = [known[name] for name in dict.fromkeys(map(plain, spellings.split())) if name in known]
            if found and role not in layout.places and (form is layout.form or role in ("time", "src", "dst", "site")):
                layout.places[role] = found[:1] if form is GENERIC else found
    for role, name in _chosen(known, settings).items():
        if plain(name) in known:
            layout.places[role] = [known[plain(name)]]
        else:
            layout.places.pop(role, None)
    if layout.places.get("date") == layout.places.get("time"):
        layout.places.pop("date", None)
    if settings.time_format == "arrival":
        layout.places.pop("time", None)
    return layout


def _chosen(known: Mapping[str, Place], settings: ReadingSettings) -> dict[str, str]:
    """The roles that `--columns` gives by name."""
    chosen = {role.strip(): name for role, _, name in (item.partition("=") for item in settings.columns) if name}
    if unknown := [role for role in chosen if role not in GENERIC.fields]:
        raise InputError(f"--columns: {unknown[0]!r} is not one of {', '.join(GENERIC.fields)}")
    listed = in_order(settings)
    aliases = " ".join(GENERIC.fields[role] for role in ("src", "dst")).split()
    if len(listed) == 3 and all(plain(name) in known for name in listed):
        own = [name for name in listed if plain(name) not in aliases]
        if len(own) > 1:  # the file's own names for src, dst and time
            return dict(zip(("src", "dst", "time"), listed, strict=True)) | chosen
    return chosen


def lacking(layout: Layout, settings: ReadingSettings) -> list[str]:
    needed = ("src", "dst") if settings.time_format == "arrival" else ("src", "dst", "time")
    return [role for role in needed if role not in layout.places]


def require(layout: Layout, names: Mapping[str, Place], settings: ReadingSettings) -> Layout:
    """Refuse a layout that cannot give flows, and name the flag that would settle it."""
    missing = lacking(layout, settings)
    missing += [role for role in _chosen({}, settings) if role not in (*layout.places, *missing)]
    if not missing:
        return layout
    shown = ", ".join(repr(name[:40]) for name in list(names)[:30])
    advice = f"say which with --columns {','.join(f'{role}=NAME' for role in missing)}"
    if missing == ["time"]:
        advice += ", or add --time-format arrival to date the records by their arrival (a file's last change)"
    raise InputError(f"no field for {' or '.join(missing)} among {shown}; {advice}")
