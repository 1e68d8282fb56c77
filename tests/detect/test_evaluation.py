import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from curvstream.detect.evaluation import Label, auc, average_precision, evaluate


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), min_size=2).filter(lambda rows: len(dict(rows)) == 2))
def test_ranking_figures_match_their_definitions(rows):
    positive, scores = map(np.array, zip(*rows, strict=True))
    wins = mannwhitneyu(scores[positive], scores[~positive], method="asymptotic").statistic
    assert auc(positive, scores) == pytest.approx(wins / positive.sum() / (~positive).sum())
    precisions = [positive[scores >= score].mean() for score in scores[positive]]
    assert average_precision(positive, scores) == pytest.approx(np.mean(precisions))


def test_recall_delay_and_false_alerts():
    scores = np.where(np.isin(np.arange(720), [101, 500]), 9.0, 0.0)
    windows = [
        {
            "start": 3600 * n,
            "end": 3600 * (n + 1),
            "status": "ok",
            "score": score,
            "signals": {"fan": {"p": 10**-score}},
        }
        for n, score in enumerate(scores)
    ]
    alerts = [
        {"time": 3600 * 102, "signals": ["fan"], "hosts": [{"host": "a"}]},
        {"time": 3600 * 501, "signals": [], "hosts": []},
    ]
    labels = [Label(3600 * 100, 3600 * 103, "scan", frozenset("a")), Label(3600 * 300, 3600 * 300, "moment")]
    found = evaluate(windows, alerts, labels)
    whole = found["figures"]["detector"]
    assert (whole["recall"], whole["delay"], whole["false_alerts_per_30_days"]) == (0.5, 7200, 1)
    assert found["figures"]["fan"]["false_alerts"] == 0
    assert found["labelled_windows"] == 4
    assert [point["recall"] for point in whole["curve"]] == [0, 0.5, 0.5, 0.5, 0.5]
    assert [(event["delay"], event["named"]) for event in found["events"]] == [(7200, True), (None, None)]
