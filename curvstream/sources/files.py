"""Logs on disk or standard input, as batches of flows."""

import glob
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from curvstream.errors import InputError
from curvstream.formats.decoder import Decoder
from curvstream.formats.flows import Batch
from curvstream.formats.logs import read_log
from curvstream.formats.parquet import read_parquet
from curvstream.formats.streams import Stream, name_of, open_stream
from curvstream.formats.times import Clock
from curvstream.settings.reading import ReadingSettings

_OTHER_KINDS = {
    b"PK\x03\x04": "it is a zip archive or a spreadsheet; unpack it, or save it as CSV",
    b"\x0c\xa5": "it is one of nfdump's own files; use nfdump -r FILE -o csv | curvstream replay -",
}
_BINARY = re.compile(rb"[\0-\x08]")
_FEW = 10  # rejected rows
_HOPELESS = 100_000  # rejected rows, with no flow among them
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
    files = [entry for entry in entries if entry.is_file()]
    if any(re.match(r"conn[._].*\blog\b", file.name) for file in files):
        files = [file for file in files if not _is_zeek_extra(file)]
    folders = [entry for entry in entries if entry.is_dir() and not entry.is_symlink()]
    return files + [file for inner in folders if not (inner / "windows.jsonl").exists() for file in _logs_in(inner)]


def _is_zeek_extra(file: Path) -> bool:
    """Beside conn.log, Zeek writes dns.log and many more, which repeat its connections or hold none."""
    if re.match(r"(conn-summary|stderr|stdout)\.", file.name):
        return True
    if file.name.startswith("conn") or ".log" not in file.name:
        return False
    with open_stream(file) as stream:
        return bool(re.match(rb'\s*#separator|\{"(ts|_path)":', stream.head)) and b"conn_state" not in stream.head


def read_flows(
    path: Path, settings: ReadingSettings, on_bytes: Callable[[int], object] | None = None, others: Sequence[Path] = ()
) -> Iterator[Batch]:
    """One file's flows, in bounded memory. `on_bytes` is told how many more bytes of the file have been read.

    A file that is damaged, or has too many bad rows, raises `InputError`, at the latest after its last batch.
    One that is empty, or holds only other kinds of record, gives no flows. NetFlow templates that a capture lacks
    are looked for in the `others`.
    """
    tally, flows, done = Batch(), 0, 0
    with open_stream(path) as stream:
        for batch in _batches(stream, path, settings, others):
            tally.count(batch)
            flows += batch.flows.height
            if not flows and tally.rejected > _HOPELESS:
                break
            if on_bytes and (position := stream.position) > done:
                on_bytes(position - done)
                done = position
            yield batch
        _check(tally, flows, settings)


def _batches(stream: Stream, path: Path, settings: ReadingSettings, others: Sequence[Path]) -> Iterator[Batch]:
    head = stream.head
    arrival = path.stat().st_mtime if path.is_file() else time.time()
    if refusal := next((reason for magic, reason in _OTHER_KINDS.items() if head.startswith(magic)), None):
        raise InputError(refusal)
    if head.startswith(b"PAR1") or settings.format == "parquet":
        with path.open("rb") if stream.is_plain_file else tempfile.TemporaryFile() as file:
            if not stream.is_plain_file:  # its index is at its end
                file.writelines(stream.chunks())
            file.seek(0)
            yield from read_parquet(file, name_of(path), Clock(settings), arrival)
        return
    if _BINARY.search(head[:32]):  # these readers are compiled, so text does not pay for loading them
        from curvstream.formats import protobuf
        from curvstream.formats.netflow import captures

        if captures.is_capture(head):
            yield from captures.read_capture(stream, path, settings, arrival, others)
            return
        if protobuf.is_protobuf(head):
            yield from protobuf.read_stream(stream.chunks(), settings.site)
            return
    if settings.format == "netflow" and head:
        raise InputError("it is not a capture of NetFlow, IPFIX or sFlow exports; check --format")
    decoder = Decoder(settings, name_of(path))
    decoder.arrival = arrival
    yield from read_log(stream, decoder)


def _check(tally: Batch, flows: int, settings: ReadingSettings) -> None:
    rows, allowed = flows + tally.skipped + tally.rejected, settings.max_rejected
    if allowed and tally.rejected <= _FEW:
        allowed = max(allowed, 0.5)
    if tally.rejected and not flows:
        raise InputError(f"no usable rows; {tally.examples[0]}")
    if tally.rejected > allowed * rows:
        raise InputError(
            f"{tally.rejected:,} of {rows:,} rows cannot be read, which is more than --max-rejected allows; "
            f"{tally.examples[0]}"
        )
