"""`curvstream demo`."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curvstream.settings import Settings

if TYPE_CHECKING:
    import polars as pl

_HOURS_A_SECOND = 4


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")] = Path("curvstream-demo"),
    serve: Annotated[bool, typer.Option("--serve", help="Play it as a live feed, with its page and metrics.")] = False,
    listen: Annotated[str | None, typer.Option(metavar="ADDR", help="Where --serve listens, as for `run`.")] = None,
) -> None:
    """Replay four simulated weeks of a company under attack, print the alerts, and write the report.

    Example: curvstream demo --serve
    """
    from curvstream.cli.replay import replay_into
    from curvstream.outputs.text import spell_time
    from curvstream.simulate.enterprise import simulate_enterprise

    flows, labels = simulate_enterprise()
    typer.echo("Planted in the simulated flows:", err=True)
    for start, kind in labels.select("start", "kind").rows():
        typer.echo(f"  {spell_time(start)}  {kind.replace('_', ' ')}", err=True)
    typer.echo("Harmless: an outage, a holiday, a nightly backup, and a weekly patch job that alerts once.", err=True)
    with tempfile.TemporaryDirectory() as folder:
        if serve:
            _serve(flows, Path(folder), listen)
        else:
            flows.write_parquet(log := Path(folder, "flows.parquet"))
            replay_into(out, [log], Settings())


def _serve(flows: "pl.DataFrame", state: Path, listen: str | None) -> None:
    import polars as pl

    from curvstream.cli.progress import compiling_notice
    from curvstream.formats.flows import Batch
    from curvstream.runtime import daemon
    from curvstream.settings.load import checked
    from curvstream.simulate.enterprise import QUIET_DAYS
    from curvstream.sources.live import Batches

    def play() -> Iterator[Batch]:
        typed = flows.with_columns(pl.col("time").cast(pl.Float64), pl.col("dst_port").cast(pl.Int32))
        for hour, (_, rows) in enumerate(typed.group_by(pl.col("time") // 3600, maintain_order=True)):
            if source.stopping.wait(0 if hour < 24 * (QUIET_DAYS - 1) else 1 / _HOURS_A_SECOND):
                return
            yield Batch(rows)
        typer.echo("The scenario is over. The page stays up until you press Ctrl-C.", err=True)
        source.stopping.wait()

    def announce(url: str) -> None:
        typer.echo(f"The page is at {url} and the metrics at {url.rstrip('/')}/metrics. Ctrl-C stops it.")

    source = Batches(play())
    settings = checked({"state": state, "stall_after": "1d"} | ({"listen": listen} if listen else {}))
    with compiling_notice():
        daemon.run(settings, source, on_start=announce)
