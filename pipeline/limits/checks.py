"""Refuse arguments for which the formulas mean nothing."""

import math

from pipeline.errors import InputError


def positive(**values: float) -> None:
    for name, value in values.items():
        if not 0 < value < math.inf:
            raise InputError(f"{name} must be a number above 0")


def at_least(least: float, /, **values: float) -> None:
    for name, value in values.items():
        if not least <= value < math.inf:
            raise InputError(f"{name} must be {least} or more")


def share(**values: float) -> None:
    for name, value in values.items():
        if not 0 < value < 1:
            raise InputError(f"{name} must lie between 0 and 1")
