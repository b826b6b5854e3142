"""Bit operations that the processor has and Python lacks."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from linkcount.pipeline.core.jit import inline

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


def _word_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(first, [arguments[1]]), context.get_value_type(types.uint64).as_pointer())


@_intrinsic
def load_word(context: Any, data: Any, at: Any) -> Any:
    """The eight bytes from `at` on, all of which must exist. The first is the lowest."""

    def load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_word_pointer(context, builder, signature, arguments), align=1)

    return types.uint64(data, types.int64), load


@_intrinsic
def store_word(context: Any, data: Any, at: Any, word: Any) -> Any:
    def store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _word_pointer(context, builder, signature, arguments), align=1)
        return context.get_dummy_value()

    return types.void(data, types.int64, types.uint64), store


@inline
def lowest_bit(word: np.uint64) -> int:
    return count_bits(~word & (word - U(1)))


@inline
def scramble(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> U(32))) * U(0x9E3779B97F4A7C15)
    word = (word ^ (word >> U(29))) * U(0xBF58476D1CE4E5B9)
    return word ^ (word >> U(32))
