import re
from typing import get_args

import pytest

from curvstream.outputs.report import MOST_INCIDENTS, glossary, render_report, story
from curvstream.outputs.report.series import timeline
from curvstream.settings.detection import SignalName
from tests.live import HOUR, START
from tests.report.records import results, window

DAY = [window(number) for number in range(24)]
LEARNING = [window(0, status="warming_up", score=None, threshold=None)]
OVER = {"resolved": START + 9 * HOUR}


@pytest.mark.parametrize(
    ("found", "live", "verdict", "advice"),
    [
        (results([]), True, "Waiting for the first window", "daemon's log"),
        (results(LEARNING), True, "Still learning the network", "--state"),
        (results(LEARNING), False, "Too short to learn from", "--window"),
        (results(DAY), False, "No incidents", "replay a longer log"),
        (results(map(window, range(200))), False, "No incidents", "--false-alerts"),
        (results(DAY, OVER, {}), False, "2 incidents", "The gravest began"),
        (results(DAY, OVER, {}), True, "1 open incident", "It began"),
        (results(DAY, OVER), True, "No open incident", "The last one closed"),
        (results(DAY, feed=["stall", "gap", "resumed"]), True, "The feed needs attention", "Check the exporters"),
        (
            results(DAY, feed=["stall", "gap", "stall_over", "resumed", "new_kind"]),
            True,
            "No open incident",
            "New kind",
        ),
    ],
)
def test_the_verdict_says_how_things_stand_and_what_to_do(found, live, verdict, advice):
    page = render_report(found, live)
    assert re.search("<h1>(.*)</h1>", page, re.S)[1].strip() == verdict
    assert advice in page


def test_an_incident_is_shown_as_it_now_stands_but_keeps_the_time_of_its_alert():
    found = results(DAY, {"severity": "low"})
    found.incidents.append(found.alerts[0] | {"event": "update", "time": START + 5 * HOUR, "severity": "critical"})
    [incident] = story.incidents(found)
    assert (incident["severity"], incident["time"], incident["resolved"]) == ("critical", START + 2 * HOUR, None)
    assert "picture" in incident


def test_an_incident_says_whether_the_feed_was_whole_between_its_onset_and_its_alert():
    def whole(thin):
        windows = [window(number, status="partial" if number == thin else "ok") for number in range(4)]
        return "the feed was whole" in render_report(results(windows, {}))

    assert [whole(thin) for thin in range(3)] == [True, False, True]


def test_of_very_many_incidents_the_gravest_are_shown():
    page = render_report(results(DAY, *[{"severity": "low"}] * MOST_INCIDENTS, {"id": "gravest"}))
    assert page.count("<details") == MOST_INCIDENTS
    assert re.search('<details class="incident" id="(.*?)"', page)[1] == "incident-gravest"
    assert f"<title>{MOST_INCIDENTS + 1} incidents" in page


def test_curvature_levels_ignore_outliers_and_change_at_shifts_and_renewals():
    values = [1, 9, 1, None, 3, 3, 3, 1, 1, 1, 5, 5]
    windows = [window(at, curvature=k, p=0.001 if k == 3 else 0.5, renewed=at == 10) for at, k in enumerate(values)]
    shift = {"kind": "shift", "onset": START + 4 * HOUR, "time": START + 6 * HOUR} | OVER
    drawn = timeline(windows, story.incidents(results(windows, shift)))
    assert drawn["level"] == [1, 1, 1, None, 3, 3, 3, 1, 1, 1, 5, 5]


def test_a_gap_too_long_to_be_written_out_is_shaded_to_its_end():
    drawn = timeline([window(0), window(1, status="gap"), window(50_000)], [])
    assert drawn["stretches"] == [{"status": "gap", "from": START + HOUR, "to": START + 50_000 * HOUR}]


def test_every_signal_is_explained():
    assert set(glossary.SIGNALS) == set(get_args(SignalName))
