"""The commands, one a file. Each imports its heavy libraries when it runs, so that `--help` is quick."""

import gc
import os
import sys

import typer

from curvstream.cli import config, correlate, curvature, demo, evaluate, inspect, reduce, replay, run, simulate
from curvstream.errors import InputError, RunError

app = typer.Typer(
    help="Find changes in who talks to whom on a network, and name the hosts.\n\nStart with: curvstream demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
for command in (
    demo.demo,
    replay.replay,
    run.run,
    inspect.inspect,
    evaluate.evaluate,
    curvature.curvature,
    correlate.correlate,
    simulate.simulate,
    reduce.reduce,
):
    app.command()(command)
app.add_typer(config.app, name="config")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"curvstream {version('curvstream')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_print_version, help="Print the version."),
) -> None:
    pass


def main() -> None:
    """Run a command. A failure that the user can mend is one message, with no traceback."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are small, and its idle threads spin
    gc.set_threshold(50_000)  # the libraries' many objects would be searched for garbage over and over as they load
    try:
        app(prog_name="curvstream")
    except (InputError, RunError, OSError) as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # and once more on the way out
