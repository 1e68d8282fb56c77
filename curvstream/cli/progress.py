"""What a long command shows on standard error while it works."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import typer

# What is being done, how much of it is done, and how much there is if that is known.
Status = tuple[str, float, float | None]


@contextmanager
def compiling_notice() -> Iterator[None]:
    """Say so, once, if hot loops have to be compiled."""
    from numba.core import event

    class Notice(event.Listener):
        said = False

        def on_start(self, _: Any) -> None:
            if not self.said:
                self.said = True
                typer.echo("Compiling for this machine. Only the first run waits for this.", err=True)

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield


@contextmanager
def progress_bar(status: Callable[[], Status]) -> Iterator[None]:
    """A bar with the time left, which asks for the status a few times a second. Only a terminal gets it."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.live import Live
    from rich.progress import Progress

    console = Console(stderr=True)
    bar = Progress(console=console)
    task = bar.add_task("", total=None)

    def drawn() -> Progress:
        text, done, total = status()
        if total != bar.tasks[0].total:
            bar.reset(task, total=total)
        bar.update(task, description=text, completed=done)
        return bar

    with Live(get_renderable=drawn, console=console, transient=True, redirect_stdout=False) as live:
        live.refresh()  # or the first frame would wait a quarter of a second
        yield
