"""The curvature of the space that the landmarks lie in, after c·tanh."""

from dataclasses import dataclass

from curvstream.signals.base import Reading, Scene, Signal
from curvstream.signals.movement import explain_movement


@dataclass(eq=False)
class Curvature(Signal):
    name = "curvature"
    weight = 0.05
    two_sided = True
    needs_whole = True

    def measure(self, scene: Scene) -> Reading | None:
        survey = scene.survey
        if survey.curvature is None:
            return None
        return Reading(
            survey.curvature,
            survey.curvature if survey.comparable else None,
            survey.noise,
            lambda: explain_movement(scene, f"The network's curvature changed to {survey.curvature:.2f}"),
            restart=survey.renewed,
        )
