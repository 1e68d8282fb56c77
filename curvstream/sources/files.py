"""Logs on disk or standard input, as batches of flows."""

import glob
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from curvstream.errors import InputError
from curvstream.formats.decoder import Decoder
from curvstream.formats.flows import Batch
from curvstream.formats.streams import Stream, name_of, open_stream
from curvstream.formats.times import UnsettledDates
from curvstream.settings.reading import ReadingSettings

_FEW = 10  # rejected rows
_NOT_A_LOG = re.compile(r"(?i)[._].*|(readme|licen[cs]e|md5sums|sha\d+sums)\b.*|.*\.(md|html|pdf|md5|sha\d+|crc|toml)")


def find_files(paths: Iterable[str | Path]) -> list[Path]:
    """The files that these files, folders and globs hold, each once. `-` is standard input."""
    files: dict[Path, Path] = {}
    for given in map(str, paths):
        matches = [given] if given == "-" or Path(given).exists() else sorted(glob.glob(given, recursive=True))  # noqa: PTH207
        found = [file for match in map(Path, matches) for file in (_logs_in(match) if match.is_dir() else [match])]
        if not found:
            raise InputError(f"{given}: " + ("there are no logs in it" if matches else "no such file or folder"))
        for file in found:
            files.setdefault(file.resolve(), file)
    return list(files.values())


def _logs_in(folder: Path) -> list[Path]:
    entries = sorted(entry for entry in folder.iterdir() if not _NOT_A_LOG.fullmatch(entry.name))
    # Beside conn.log, Zeek writes dns.log and many more, which repeat its connections or hold none.
    if any(re.match(r"conn[._].*\blog\b", entry.name) for entry in entries):
        entries = [
            entry
            for entry in entries
            if not re.fullmatch(r"(?!conn[._])[a-z][\w-]*\.([-\d:_]+\.)?log(\.\w+)?", entry.name)
        ]
    folders = [entry for entry in entries if entry.is_dir() and not entry.is_symlink()]
    return [entry for entry in entries if entry.is_file()] + [file for inner in folders for file in _logs_in(inner)]


def read_flows(
    path: Path, settings: ReadingSettings, on_bytes: Callable[[int], object] | None = None
) -> Iterator[Batch]:
    """One file's flows, in bounded memory. `on_bytes` is told how many more bytes of the file have been read.

    A file that is damaged, or has too many bad rows, raises `InputError`, at the latest after its last batch.
    One that is empty, or holds only other kinds of record, gives no flows.
    """
    tally, flows, done = Batch(), 0, 0
    with open_stream(path) as stream:
        for batch in _text(stream, path, settings):
            tally.count(batch)
            flows += batch.flows.height
            if on_bytes and (position := stream.position()) > done:
                on_bytes(position - done)
                done = position
            yield batch
        _check(tally, flows, settings)


def _text(stream: Stream, path: Path, settings: ReadingSettings) -> Iterator[Batch]:
    decoder = Decoder(settings, name_of(path))
    decoder.arrival = path.stat().st_mtime if path.is_file() else None
    blocks = stream.lines()
    for block in blocks:
        try:
            yield decoder.decode(block)
        except UnsettledDates as unsettled:
            yield from _once_settled(decoder, block, blocks, unsettled)


def _once_settled(decoder: Decoder, first: bytes, blocks: Iterator[bytes], unsettled: InputError) -> Iterator[Batch]:
    """Set blocks aside on disk until one says whether days or months come first, and then read them."""
    scout = Decoder(decoder.settings, state=decoder.state)
    scout.clock.day_first = True
    scout.decode(first)  # for its header
    scout.clock.day_first = None
    with tempfile.TemporaryFile() as spool:
        sizes = [spool.write(first)]
        for block in blocks:
            sizes.append(spool.write(block))
            scout.lines(block)
            if scout.clock.day_first is not None:
                break
        else:
            raise unsettled
        decoder.clock.day_first = scout.clock.day_first
        spool.seek(0)
        yield from (decoder.decode(spool.read(size)) for size in sizes)


def _check(tally: Batch, flows: int, settings: ReadingSettings) -> None:
    if not tally.rejected:
        return
    rows = flows + tally.rejected
    if not flows and not tally.skipped:
        raise InputError(f"no usable rows; {tally.examples[0]}")
    allowed = (
        settings.max_rejected if tally.rejected > _FEW or not settings.max_rejected else max(settings.max_rejected, 0.5)
    )
    if tally.rejected > allowed * (rows + tally.skipped):
        raise InputError(
            f"{tally.rejected:,} of {rows:,} rows cannot be read (--max-rejected sets the share allowed); {tally.examples[0]}"
        )
