import os
import signal

import pytest
from distributed import LocalCluster

from curvstream import InputError, Settings, replay
from curvstream.errors import RunError
from curvstream.runtime import cluster
from curvstream.runtime.reading import Intake
from curvstream.runtime.replay import Replay, score
from tests.frames import office
from tests.services import free_port


@pytest.fixture(scope="module")
def dask():
    loopback = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with LocalCluster(
        host="127.0.0.1",
        n_workers=2,
        threads_per_worker=1,
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs=loopback,
    ) as local:
        yield local


pytestmark = pytest.mark.xdist_group("dask")


def test_a_cluster_that_loses_a_worker_says_what_one_process_says(dask, tmp_path):
    log, files = office(), []
    for number, part in enumerate(log.iter_slices(1100)):
        files.append(tmp_path / f"{number}.csv")
        part.write_csv(files[-1])
    run = Replay(Settings())

    def killing(summaries):
        for number, summary in enumerate(summaries):
            if number == 3:
                os.kill(dask.workers[0].pid, signal.SIGKILL)
            yield summary

    score(killing(cluster.summarise_on_cluster(dask.scheduler_address, files, run.settings, run.intake)), run)
    assert (run.results, run.intake.flows) == (replay(log).results, len(log))


def test_a_workers_complaint_about_a_file_reaches_the_user(dask, tmp_path):
    (tmp_path / "bad.csv").write_text("time,src,dst\nsoon,a,b\n")
    with pytest.raises(InputError, match=r"bad\.csv line 2"):
        list(cluster.summarise_on_cluster(dask.scheduler_address, [tmp_path / "bad.csv"], Settings(), Intake()))


def test_no_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster, "WAIT", 0.3)
    with pytest.raises(RunError, match="cannot reach"):
        list(cluster.summarise_on_cluster(f"tcp://127.0.0.1:{free_port()}", [], Settings(), Intake()))
