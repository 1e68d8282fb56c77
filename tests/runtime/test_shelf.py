import multiprocessing
import tempfile
import threading

import polars as pl

from curvstream.graph.summary import count_flows, summarise
from curvstream.runtime import shelf
from curvstream.settings import Settings


def read_while_setting_aside():
    shelf.HELD_ROWS, settings = 3000, Settings()
    flows = pl.DataFrame({"time": 0.0, "src": [f"desk{n}" for n in range(2000)], "dst": "server"})
    summary, done, counts = summarise(flows, settings), threading.Event(), set()
    with tempfile.TemporaryFile() as file:
        steps, latest = shelf.Shelf(file, settings), 0
        steps.add(summary)

        def read():
            while not done.is_set():
                rows = steps.read(latest).summary(settings)
                counts.update(count_flows(rows) for _ in range(20))

        (reader := threading.Thread(target=read)).start()
        for step in range(1, 300):
            steps.add(summary.with_columns(step=pl.lit(step, pl.Int64)))
            latest = step
        done.set()
        reader.join()
    assert counts == {2000}


def test_a_step_can_be_scored_while_it_is_written_to_disk():
    # A deadlock would hold the interpreter, so only another process can end it.
    process = multiprocessing.get_context("spawn").Process(target=read_while_setting_aside)
    process.start()
    process.join(60)
    process.kill()
    assert process.exitcode == 0
