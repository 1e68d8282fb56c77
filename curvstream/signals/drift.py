"""How far the links between landmarks are from their usual rates. It sees changes that make no new links."""

from dataclasses import dataclass

import numpy as np

from curvstream.signals.base import Reading, Scene, Signal
from curvstream.signals.movement import explain_movement

_PAIRS = 6  # three, each both ways round


@dataclass(eq=False)
class Drift(Signal):
    name = "drift"
    weight = 0.04
    needs_whole = True

    def measure(self, scene: Scene) -> Reading | None:
        survey = scene.survey
        if survey.usual is None or survey.counts is None or survey.usual.windows < 2:
            return None
        squares = survey.usual.deviations(survey.counts).ravel() ** 2
        value = float(np.sqrt(np.partition(squares, -_PAIRS)[-_PAIRS:].mean()))
        return Reading(
            value,
            float(np.log1p(value)),
            0.1,
            lambda: explain_movement(scene, "Traffic between groups of hosts changed"),
            restart=survey.usual.windows == 2,
        )
