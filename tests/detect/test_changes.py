import numpy as np
import pytest

from tests.noise import detect, noise


@pytest.mark.parametrize("kind", ["outliers", "overlapping"])
def test_false_alerts_are_within_a_factor_of_two_of_the_budget(kind):
    windows, run = 6000, 150
    values, overlap = noise(kind, windows, seed=5)
    alerts = detect(values, overlap, f"1/{run}h").alerts
    assert 0.5 < len(alerts) * run / windows < 2


@pytest.mark.parametrize("size", [3, -3, 30])
def test_a_shift_is_one_alert_with_its_onset(size):
    values, _ = noise("normal", 600, seed=2)
    values[400:] += size
    (alert,) = detect(values).alerts
    assert 400 < alert["time"] / 3600 <= 405
    assert abs(alert["onset"] / 3600 - 400) <= 1


def test_a_shift_is_found_among_gross_outliers():
    values, _ = noise("outliers", 700, seed=3)
    values[500:] += 4
    (alert,) = [alert for alert in detect(values).alerts if alert["time"] > 200 * 3600]
    assert alert["kind"] == "shift"
    assert 500 < alert["time"] / 3600 <= 515


def test_a_return_from_the_new_normal_is_a_change_too():
    values, _ = noise("normal", 500, seed=4)
    values[200:400] += 20
    results = detect(values)
    assert [alert["time"] // 3600 for alert in results.alerts] == [201, 401]
    assert [event["reason"] for event in results.incidents if event["event"] == "resolve"] == ["new_normal"] * 2


def test_the_time_of_day_and_a_nightly_job_are_learned():
    hours = np.arange(24 * 20)
    values = noise("normal", len(hours), seed=6)[0] + 4 * np.sin(hours * np.pi / 12) + 40 * (hours % 24 == 2)
    values[24 * 17 + 14] += 40
    assert [alert["time"] // 3600 for alert in detect(values).alerts if alert["time"] > 4 * 86400] == [24 * 17 + 15]
