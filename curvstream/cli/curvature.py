def curvature() -> None:
    raise NotImplementedError
