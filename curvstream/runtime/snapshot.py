"""State to named blobs and back: JSON, with arrays as npy and tables as Arrow. Loading runs no stored code.

State is a tree of dataclasses, lists, string-keyed dicts, scalars, arrays and tables, rebuilt by its type annotations.
"""

import dataclasses
import io
import json
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import numpy as np
import polars as pl

_State = TypeVar("_State")
_TREE = "tree.json"


def dump(state: object) -> dict[str, bytes]:
    """Everything that `load` needs to rebuild `state`."""
    blobs: dict[str, bytes] = {}

    def encode(value: Any) -> Any:
        if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if isinstance(value, np.generic):
            return value.item()
        buffer = io.BytesIO()
        if isinstance(value, np.ndarray):
            name = f"{len(blobs)}.npy"
            np.save(buffer, value, allow_pickle=False)
        else:
            name = f"{len(blobs)}.arrow"
            value.write_ipc(buffer, compression="lz4")
        blobs[name] = buffer.getvalue()
        return name

    blobs[_TREE] = json.dumps(state, default=encode).encode()
    return blobs


def load(kind: type[_State], blobs: Mapping[str, bytes]) -> _State:
    """The state that `dump` was given."""

    def decode(hint: Any, value: Any) -> Any:
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if value is None:
            return None
        if origin in (Union, UnionType):
            return decode(next(option for option in arguments if option is not NoneType), value)
        if origin is np.ndarray:
            return np.load(io.BytesIO(blobs[value]), allow_pickle=False)
        if origin is pl.DataFrame:
            return pl.read_ipc(io.BytesIO(blobs[value]))
        if origin is list:
            return [decode(arguments[0], item) for item in value]
        if origin is dict:
            return {key: decode(arguments[1], item) for key, item in value.items()}
        if dataclasses.is_dataclass(origin):
            hints = get_type_hints(origin)
            return cast(Any, origin)(**{name: decode(hints[name], item) for name, item in value.items()})
        return value

    return cast(_State, decode(kind, json.loads(blobs[_TREE])))
