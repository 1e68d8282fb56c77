from pathlib import Path

import pytest

from curvstream import InputError, replay
from curvstream.outputs.folder import write_folder
from curvstream.outputs.jsonl import lines, read_results
from curvstream.outputs.text import spell_alert
from tests.frames import at
from tests.live import records


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_rerun_replaces_the_outputs_and_keeps_other_files(tmp_path):
    write_folder(tmp_path, replay(at(1, 4000)).results)
    (tmp_path / "notes.txt").write_text("mine")
    write_folder(tmp_path, replay(at(1)).results)
    assert len(records(tmp_path / "windows.jsonl")) == 1
    assert contents(tmp_path)["notes.txt"] == b"mine"


@pytest.mark.parametrize("out", [".", "alerts.jsonl", "alerts.jsonl/inner"])
def test_a_file_that_is_not_ours_is_never_replaced(tmp_path, out):
    (tmp_path / "alerts.jsonl").write_text("from another program")
    with pytest.raises(InputError, match="another --out"):
        write_folder(tmp_path / out, replay(at(1)).results)
    assert contents(tmp_path) == {"alerts.jsonl": b"from another program"}


@pytest.mark.parametrize("failing", [0, 2, 7])
def test_a_failure_while_replacing_puts_the_old_outputs_back(tmp_path, monkeypatch, failing):
    write_folder(tmp_path, replay(at(1, 4000)).results)
    before, rename, calls = contents(tmp_path), Path.rename, iter(range(100))

    def unreliable(source, target):
        if next(calls) == failing:
            raise OSError("no space left")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", unreliable)
    with pytest.raises(OSError, match="no space"):
        write_folder(tmp_path, replay(at(1)).results)
    assert contents(tmp_path) == before


def test_results_are_read_back_without_a_half_written_line(tmp_path):
    with pytest.raises(InputError, match=r"windows\.jsonl"):
        read_results(tmp_path)
    write_folder(tmp_path, results := replay(at(1, 4000)).results)
    with (tmp_path / "windows.jsonl").open("a", buffering=1) as file:
        print('{"start": 7', end="", file=file, flush=True)
        assert read_results(tmp_path) == results
        print(file=file)
    with pytest.raises(InputError, match="line 3"):
        read_results(tmp_path)


def test_json_is_strict():
    with pytest.raises(ValueError, match="JSON"):
        lines([{"score": float("nan")}])


def test_names_from_a_feed_cannot_steer_the_terminal():
    host = {"host": "\x1b]0;x\x07\n\u202e[red]é", "reason": "new"}
    alert = {"time": 0, "kind": "spike", "severity": "high", "signals": ["a"], "summary": "s", "hosts": [host]}
    assert spell_alert(alert, "UTC").splitlines()[2] == r"    \u001b]0;x\u0007\n\u202e[red]é: new"
