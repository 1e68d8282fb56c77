def reduce() -> None:
    raise NotImplementedError
