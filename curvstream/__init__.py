"""Streaming anomaly detection for network flows, from the latent curvature of the host graph."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from curvstream.detect.segmentation import segment as segment
    from curvstream.errors import InputError as InputError
    from curvstream.geometry.constancy import constant_curvature_test as constant_curvature_test
    from curvstream.geometry.correlation import graph_correlation as graph_correlation
    from curvstream.geometry.estimate import curvature_from_distances as curvature_from_distances
    from curvstream.geometry.estimate import estimate_curvature as estimate_curvature
    from curvstream.geometry.midpoint import midpoint_curvature as midpoint_curvature
    from curvstream.runtime.detector import Detector as Detector
    from curvstream.runtime.replay import replay as replay
    from curvstream.settings import Settings as Settings

# Imported on first use, so that a command pays only for the libraries it needs.
_HOMES = {
    "Detector": "runtime.detector",
    "InputError": "errors",
    "Settings": "settings",
    "constant_curvature_test": "geometry.constancy",
    "curvature_from_distances": "geometry.estimate",
    "estimate_curvature": "geometry.estimate",
    "graph_correlation": "geometry.correlation",
    "midpoint_curvature": "geometry.midpoint",
    "replay": "runtime.replay",
    "segment": "detect.segmentation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
