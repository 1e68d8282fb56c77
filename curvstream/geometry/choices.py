"""Arguments that name one of a few options."""

from collections.abc import Collection

from curvstream.errors import InputError


def check_choice(what: str, choice: str, options: Collection[str]) -> None:
    if choice not in options:
        raise InputError(f"the {what} must be one of {', '.join(options)}, not {choice!r}")
