"""Bit operations that the processor has and Python lacks."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from pipeline.jit import inline

_intrinsic: Any = intrinsic  # callers do not pass the context, which the declared type would demand
U: Any = np.uint64  # Numba makes a float of a signed and an unsigned integer, so constants are cast


@_intrinsic
def count_bits(context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@_intrinsic
def as_float(context: Any, word: Any) -> Any:
    def cast(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.float64))

    return types.float64(types.uint64), cast


@inline
def lowest_bit(word: np.uint64) -> int:
    return count_bits(~word & (word - U(1)))


@inline
def scramble(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> U(32))) * U(0x9E3779B97F4A7C15)
    word = (word ^ (word >> U(29))) * U(0xBF58476D1CE4E5B9)
    return word ^ (word >> U(32))
