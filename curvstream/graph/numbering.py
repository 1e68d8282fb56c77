"""Numbers for hashed names and links, in the order first seen. Every flow needs one, so it is a compiled hash table."""

import secrets
from typing import Any

import numpy as np
import polars as pl
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from curvstream.compiled import Ints, compiled

# Names and links are told apart by 64-bit hashes. A secret seed keeps a feed from making two collide.
SEED = secrets.randbits(63)
AHEAD = 16  # rows between asking for memory and using it


def hashed(names: pl.Series) -> Ints:
    return names.hash(SEED).to_numpy().view(np.int64)


class Numbering:
    def __init__(self) -> None:
        self._size, self._keys, self._slots = 0, np.empty(0, np.int64), np.empty(0, np.int32)

    def __len__(self) -> int:
        return self._size

    @property
    def keys(self) -> Ints:
        """The key of each number."""
        return self._keys[: self._size]

    def add(self, keys: Ints) -> tuple[Ints, Ints]:
        """Each key's number, and the rows that brought a new key."""
        if self._size + len(keys) >= len(self._keys):
            room, known = 1 << (self._size + len(keys)).bit_length(), self.keys
            self._keys, self._slots = np.empty(room, np.int64), np.empty(2 * room, np.int32)
            self.replace(known)
        numbers, founders = _number(self._slots, self._keys, self._size, np.require(keys, requirements="W"))
        self._size += len(founders)
        return numbers, founders

    def replace(self, keys: Ints) -> None:
        """Keep just these of the keys, numbered in this order."""
        self._slots.fill(-1)
        self._size = len(_number(self._slots, self._keys, 0, keys)[1])


def _prefetching(_: Any, array: Any, index: Any) -> Any:
    """Start to read `array[index]` from memory. Waiting for each link in turn would take most of the time."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        operands = [builder.bitcast(address, cgutils.voidptr_t), *map(cgutils.int32_t, (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), operands)

    return types.void(array, index), emit


prefetch: Any = intrinsic(_prefetching)


@compiled
def _number(slots: Ints, known: Ints, size: int, keys: Ints) -> tuple[Ints, Ints]:
    """Each key's place in `known`, which new keys join, and the rows that brought a new one."""
    numbers, founders = np.empty(len(keys), np.uint32), np.empty(len(keys), np.uint32)
    start, mask, last = size, len(slots) - 1, len(keys) - 1
    for row in range(len(keys)):
        prefetch(slots, keys[min(row + 2 * AHEAD, last)] >> 24 & mask)
        prefetch(known, slots[keys[min(row + AHEAD, last)] >> 24 & mask])
        slot = keys[row] >> 24 & mask
        while slots[slot] >= 0 and known[slots[slot]] != keys[row]:
            slot = slot + 1 & mask
        if slots[slot] < 0:
            slots[slot], known[size], founders[size - start] = size, keys[row], row
            size += 1
        numbers[row] = slots[slot]
    return numbers, founders[: size - start]
