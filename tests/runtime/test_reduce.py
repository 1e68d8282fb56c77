import signal
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import polars as pl
import pytest

from curvstream import InputError, Settings, replay
from curvstream.graph.relay import Stamp
from curvstream.graph.steps import OpenState, OpenSteps
from curvstream.graph.summary import count_flows, summarise
from curvstream.runtime.reduce import Reducer
from curvstream.runtime.summary_topic import MAX_MESSAGE, absorb, flows_in, pack
from tests.frames import at, office
from tests.live import HOUR, START, Daemon
from tests.services import wait_until

SETTINGS = Settings()


def packed(flows, now=100):
    flows = flows.cast({"time": pl.Float64, "dst_port": pl.Int32})
    return pack(summarise(flows, SETTINGS), flows["time"].tail(65).to_list(), Stamp(2, now, flows.is_empty()), SETTINGS)


def closed_flows(closed):
    return [count_flows(step.summary(SETTINGS)) for step in closed]


def test_a_large_summary_is_cut_into_messages_that_a_broker_takes():
    names = [bytes(row).hex() for row in np.random.default_rng(0).integers(256, size=(20_000, 100), dtype=np.uint8)]
    messages = packed(at(*[START] * len(names)).with_columns(src=pl.Series(names)))
    steps = OpenSteps(SETTINGS, OpenState())
    assert max(map(len, messages)) <= MAX_MESSAGE
    assert closed_flows(absorb(steps, messages, "0") + steps.flush()) == [len(names)] == [flows_in(messages)]


def test_windows_wait_for_a_silent_partition_until_its_worker_says_that_it_is_idle():
    steps, flows = OpenSteps(SETTINGS, OpenState()), office(3)
    assert absorb(steps, packed(flows), "0") + steps.wait_for([]) == []
    steps = OpenSteps(SETTINGS, steps.snapshot())
    assert absorb(steps, packed(flows[:0], now=99), "1") == []  # said before those flows came
    assert closed_flows(absorb(steps, packed(flows[:0], now=101), "1")) == [600, 600]


def test_a_damaged_message_is_left_out_and_an_unfitting_one_refused(caplog):
    [message], steps = packed(office(1)), OpenSteps(SETTINGS, OpenState())
    absorb(steps, [message[:30], message[:-200], message], "0")
    assert (closed_flows(steps.flush()), caplog.text.count("damaged summary")) == ([600], 2)
    with pytest.raises(InputError, match="steps of 1h"):
        absorb(OpenSteps(Settings(window="15m"), OpenState()), [message], "0")


@pytest.mark.xdist_group("kafka")
def test_topics_that_cannot_work_are_refused(kafka):
    source = kafka.url(kafka.topic(2))
    for sink, message in [
        (source, "two topics"),
        (kafka.url("missing"), "missing"),
        (kafka.url(kafka.topic()), "give it 2"),
    ]:
        with pytest.raises(InputError, match=message):
            Reducer(source, sink, "group", 1, 10, SETTINGS).run()


@pytest.mark.xdist_group("kafka")
def test_workers_that_join_freeze_and_die_give_the_windows_and_alerts_of_one_process(kafka, tmp_path):
    log, source, sink = office(), kafka.topic(4), kafka.topic(4)
    header, *lines = log.write_csv().encode().splitlines()
    command = [sys.executable, "-m", "curvstream", "reduce", "--source", kafka.url(source), "--sink", kafka.url(sink)]
    command += ["--every", "1s", "--session-timeout", "3s"]
    pieces = iter(np.array_split(np.arange(len(lines)), 5))

    def send_more():
        rows = next(pieces)
        for partition in range(3):  # the fourth stays idle
            kafka.send(source, [lines[row] for row in rows[partition::3]], partition)
        return (log["time"][int(rows[-1])] - START) // HOUR - 2  # how many windows that surely closes

    with ExitStack() as stack:

        def start_worker(name):
            with (tmp_path / name).open("w") as errors:
                worker = stack.enter_context(subprocess.Popen(command, stderr=errors))
            stack.callback(worker.kill)
            return worker

        def wait_for_windows(count):
            daemon.wait(lambda: len(daemon.records("windows")) >= count)

        for partition in range(3):
            kafka.send(source, [header], partition)  # later workers never see it
        count = send_more()
        first, second = start_worker("first"), start_worker("second")
        daemon = stack.enter_context(Daemon(tmp_path, kafka.url(sink)).start())
        wait_for_windows(count)
        wait_until(lambda: all("assigned" in (tmp_path / name).read_text() for name in ("first", "second")))

        count = send_more()
        second.send_signal(signal.SIGSTOP)  # it holds flows that another must now sum up
        wait_for_windows(count)
        second.send_signal(signal.SIGCONT)
        third = start_worker("third")
        wait_for_windows(send_more())

        send_more()
        first.kill()
        send_more()
        wait_for_windows(39)
        for worker in second, third:
            wait_until(lambda: "assigned" in (tmp_path / "third").read_text())
            worker.terminate()
            assert worker.wait(120) == 0
        assert daemon.metric("late_flows_total") == 0

    expected = replay(log).results
    assert daemon.records("windows") == expected.windows[:39]
    assert daemon.records("alerts") == expected.alerts != []
