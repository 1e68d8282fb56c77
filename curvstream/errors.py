"""The two failures that a user can act on. Their messages name the cause and what to do next."""


class InputError(ValueError):
    """Bad usage, settings or input. A command exits with status 2."""


class RunError(RuntimeError):
    """A failure while running, such as a full disk or a broker that refuses us. A command exits with status 1."""
