from pathlib import Path

import pytest
from typer.testing import CliRunner

from curvstream.cli import app
from curvstream.errors import InputError
from curvstream.settings.load import load_settings

GOOD, BAD = (sorted((Path(__file__).parent / kind).iterdir()) for kind in ("good", "bad"))


@pytest.mark.parametrize("file", GOOD, ids=lambda file: file.stem)
def test_a_good_file_loads_and_is_shown_as_a_file_that_says_the_same(file, tmp_path):
    settings = load_settings({}, file)
    assert (settings.window, settings.seconds_per_false_alert, str(*settings.inside)) == (900, 30 * 86400, "10.0.0.0/8")
    (shown := tmp_path / "shown.toml").write_text(CliRunner().invoke(app, ["config", "show", "--config", file]).stdout)
    assert load_settings({}, shown) == settings


@pytest.mark.parametrize("file", BAD, ids=lambda file: file.stem)
def test_a_bad_file_gets_every_message_in_its_comments(file):
    with pytest.raises(InputError) as error:
        load_settings({}, file)
    expected = [line[2:] for line in file.read_text().splitlines() if line.startswith("# ")]
    assert expected
    assert [message for message in expected if message not in str(error.value)] == []


def test_flags_beat_variables_which_beat_the_file(monkeypatch):
    monkeypatch.setenv("CURVSTREAM_WINDOW", "2h")
    monkeypatch.setenv("CURVSTREAM_EXCLUDE", "10.0.0.1, ::1")
    assert load_settings({}, GOOD[0]).window == 7200
    settings = load_settings({"window": "3h"}, GOOD[0])
    assert (settings.window, settings.false_alerts, len(settings.exclude)) == (10800, "1/30d", 2)


def test_the_preset_gives_way_to_what_is_set():
    assert load_settings({"preset": "paper"}).steps_per_window == 4
    settings = load_settings({"preset": "paper", "window": "6h"})
    assert (settings.step_seconds, settings.min_clique) == (6 * 3600, 5)
