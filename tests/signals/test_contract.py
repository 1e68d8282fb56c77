"""What holds for every signal."""

import math
from typing import get_args

import numpy as np
import pytest

from curvstream.graph.links import links_of
from curvstream.graph.pairs import pair_keys
from curvstream.graph.window import Window
from curvstream.runtime import snapshot
from curvstream.runtime.engine import Engine
from curvstream.settings import Settings
from curvstream.settings.detection import SignalName
from curvstream.signals.base import Scene
from curvstream.signals.catalog import Signals
from curvstream.signals.novelty import judge_links
from tests.timeline import DESKS, flows, ordinary, steps

NAMES = [signal.name for signal in Signals()]


@pytest.fixture(scope="module")
def scenes():
    """The learned signals, an ordinary window, and the same with a worm and a flood in it."""
    engine, rng, log = Engine(Settings()), np.random.default_rng(0), ordinary(41)
    *past, (_, plain) = steps(log)
    for step, summary in past:
        engine.close(step, summary)
    worm = flows(40, np.repeat(rng.choice(DESKS, 20), 10), rng.choice(DESKS, 200))
    attacked = steps(log, worm, flows(40, "10.7.0.1", DESKS * 100))[-1][1]

    def scene(summary):
        links = links_of(summary, engine.history)
        window = Window(engine.history, pair_keys(links.src, links.dst), links)
        return Scene(window, judge_links(window), engine.state.judge.surveyor.survey(window, engine.settings, False))

    links_of(attacked, engine.history)  # so that both windows span the same hosts
    return engine.state.judge.signals, scene(plain), scene(attacked)


def test_the_settings_name_every_signal_and_the_weights_make_a_whole():
    assert sorted(get_args(SignalName)) == sorted(NAMES)
    assert sum(signal.weight for signal in Signals()) == pytest.approx(1)


@pytest.mark.parametrize("name", NAMES)
def test_an_attack_moves_it_and_is_explained(scenes, name):
    signals, plain, attacked = scenes
    signal, before = getattr(signals, name), snapshot.dump(signals)
    usual, reading = signal.measure(plain), signal.measure(attacked)
    assert all(map(math.isfinite, (reading.value, reading.statistic, reading.noise)))
    change = reading.statistic - usual.statistic
    assert (abs(change) if signal.two_sided else change) > 2 * reading.noise > 0
    evidence = reading.explain()
    assert evidence.sentence
    assert set(evidence.hosts) <= set(attacked.window.hosts.tolist())
    assert all(0 <= row < len(attacked.window.links) for row in evidence.links)
    assert evidence.hosts or name.endswith("density")
    assert snapshot.dump(signals) == before
