import numpy as np
import polars as pl
import pytest

from tests.timeline import DESKS, HOUR, MONDAY, SCANNER, desk, flows, hours_of, ordinary, run, scan, server


def office_hours(hour):
    day, clock = divmod(hour, 24)
    return 0.95 if day % 7 < 5 and day != 10 and 8 <= clock < 18 else 0.3


def test_nights_weekends_a_holiday_and_new_landmarks_are_quiet():
    results = run(ordinary(24 * 12, office_hours))
    assert results.alerts == results.feed == []
    assert sum(window["landmarks"]["renewed"] for window in results.windows[9:]) >= 2
    assert {window["landmarks"]["kind"] for window in results.windows[9:]} == {"roles"}


def test_a_scan_is_one_alert_that_names_the_scanner_and_then_resolves():
    results = run(ordinary(80), scan(60), scan(61))
    (alert,) = results.alerts
    assert hours_of([alert]) == [60]
    assert (alert["kind"], alert["onset"]) == ("spike", MONDAY + 60 * HOUR)
    assert alert["hosts"][0]["host"] == SCANNER
    assert alert["summary"].startswith(SCANNER)
    assert "fan" in alert["signals"]
    assert all(edge["src"] == SCANNER and edge["port"] == 445 for edge in alert["edges"][:5])
    first, *_, last = results.incidents
    assert (first["event"], last["event"], last["reason"]) == ("open", "resolve", "ended")
    assert {event["id"] for event in results.incidents} == {alert["id"]}
    assert [window["incidents"] for window in results.windows[59:]] == [0] + [1] * 7 + [0] * 13


def test_an_incident_does_not_become_normal():
    again = flows(100, SCANNER, scan(60)["dst"].to_list(), 445)
    assert hours_of(run(ordinary(104), scan(60), again).alerts) == [60, 100]


def test_another_host_during_an_incident_gets_its_own_alert():
    other = server(5, 0)
    results = run(ordinary(66), scan(60), flows(62, other, ["198.18.0.1"] * 20_000))
    assert [alert["hosts"][0]["host"] for alert in results.alerts] == [SCANNER, other]


def test_slow_lateral_movement_adds_up_to_one_alert():
    path = [desk(team, 3) for team in range(7)]
    hops = [flows(130 + hop, path[hop], [path[hop + 1], desk((hop + 3) % 8, 7)]) for hop in range(6)]
    (alert,) = run(ordinary(145), *hops).alerts
    assert 130 <= hours_of([alert])[0] <= 133
    assert alert["hosts"][0]["host"] in path


def test_a_weekly_job_alerts_once():
    jobs = [flows(hour, "10.3.0.1", DESKS * 30) for hour in (50, 50 + 168, 50 + 336)]
    assert hours_of(run(ordinary(390), *jobs).alerts) == [50]


def test_a_lasting_change_is_one_alert_and_then_the_new_normal():
    rng = np.random.default_rng(1)
    merged = [
        flows(hour, rng.choice(DESKS[:10], 40), rng.choice([server(4, number) for number in range(3)], 40))
        for hour in range(100, 260)
    ]
    results = run(ordinary(260), *merged)
    assert hours_of(results.alerts) == [100]
    assert results.incidents[-1]["event"] == "resolve"
    assert results.windows[-1]["incidents"] == 0
    assert np.median([window["score"] for window in results.windows[-50:]]) < 1


def test_an_outage_is_a_feed_event_at_both_edges_and_no_alert():
    log = ordinary(80).filter(~pl.col("time").is_between(MONDAY + 60.3 * HOUR, MONDAY + 64.6 * HOUR))
    results = run(log)
    assert [window["status"] for window in results.windows[59:66]] == ["ok", "partial", *["gap"] * 3, "partial", "ok"]
    assert [event["kind"] for event in results.feed] == ["partial", "gap", "partial", "resumed"]
    assert results.windows[60]["signals"]["edge_density"]["p"] is None
    assert results.alerts == []


def test_a_scan_in_a_partial_window_still_alerts():
    log = pl.concat([ordinary(61), scan(60)]).filter(pl.col("time") < MONDAY + 60.6 * HOUR)
    results = run(log)
    assert (results.windows[-1]["status"], hours_of(results.alerts)) == ("partial", [60])


def test_a_feed_that_stays_thin_is_partial_and_then_accepted():
    results = run(ordinary(150, lambda hour: 1 if hour < 60 else 0.08))
    assert results.windows[61]["status"] == "partial"
    assert results.windows[-1]["status"] == "ok"
    assert results.alerts == []


def test_overlapping_windows_give_one_alert():
    results = run(ordinary(90), scan(70), window="4h", step="1h")
    assert hours_of(results.alerts) == [70]
    assert {window["end"] - window["start"] for window in results.windows} == {4 * HOUR}
    assert results.feed == []


@pytest.mark.parametrize(
    ("known", "alerts"),
    [
        ({"suppress": [{"host": SCANNER}]}, []),
        ({"suppress": [{"host": "10.1.0.0/24", "port": 445}]}, []),
        ({"suppress": [{"port": 445, "until": MONDAY + 61 * HOUR}]}, []),
        ({"suppress": [{"port": 445, "until": "2026-03-04T12:00:00"}]}, [60]),
        ({"suppress": [{"host": SCANNER, "port": 22}]}, [60]),
        ({"suppress": [{"host": SCANNER, "peer": desk(1, 1)}]}, [60]),
        ({"suppress": [{"host": "10.9.0.0/16", "peer": SCANNER}, {"host": "10.1.0.0/16", "peer": SCANNER}]}, []),
        ({"exclude": [SCANNER]}, []),
        ({"maintenance": [{"start": MONDAY + 60 * HOUR, "end": MONDAY + 61 * HOUR}]}, []),
        ({"maintenance": [{"start": MONDAY + 60 * HOUR, "end": MONDAY + 61 * HOUR, "mute": False}]}, [60]),
    ],
)
def test_what_the_operator_knows(known, alerts):
    assert hours_of(run(ordinary(64), scan(60), **known).alerts) == alerts


def test_a_suppressed_signal_is_reported_but_does_not_alert():
    flood = flows(60, SCANNER, [server(0, 0)] * 20_000)
    assert run(ordinary(62), flood).alerts
    silenced = run(ordinary(62), flood, suppress=[{"signal": "burst"}, {"signal": "rare_source"}])
    assert silenced.alerts == []
    assert silenced.windows[60]["signals"]["burst"]["p"] < 1e-4
    for_host = [{"signal": name, "host": SCANNER} for name in ("burst", "rare_source")]
    assert hours_of(run(ordinary(66), flood, scan(64), suppress=for_host).alerts) == [64]


@pytest.mark.parametrize(("learn", "alerts"), [(False, [70]), (True, [])])
def test_maintenance_teaches_only_if_asked(learn, alerts):
    work = {"start": MONDAY + 60 * HOUR, "end": MONDAY + 61 * HOUR, "learn": learn}
    again = flows(70, SCANNER, scan(60)["dst"].to_list())
    assert hours_of(run(ordinary(72), scan(60), again, maintenance=[work]).alerts) == alerts


def test_clients_that_keep_changing_address_do_not_shift_the_curvature():
    rng, addresses, frames = np.random.default_rng(5), np.arange(500), []
    servers = np.arange(500)[:, None] // 50 * 4 + rng.integers(8, size=(500, 4))
    for hour in range(24 * 21):
        if hour % 24 == 0:
            addresses[rng.choice(500, 75, replace=False)] = 500 + 4 * hour + np.arange(75)
        who = rng.integers(500, size=3000)
        targets = servers[who, rng.integers(4, size=3000)]
        frames.append(flows(hour, np.char.add("pc", addresses[who].astype(str)), np.char.add("s", targets.astype(str))))
    assert not [alert for alert in run(*frames).alerts if "curvature" in alert["signals"]]
