"""Refuse arguments for which the formulas mean nothing."""

from linkcount.pipeline.core.errors import InputError

LARGEST = 1e30  # so that no product of powers in the formulas overflows


def positive(**values: float) -> None:
    for name, value in values.items():
        if not 1 / LARGEST <= value <= LARGEST:
            raise InputError(f"{name} must be above 0, from {1 / LARGEST:g} to {LARGEST:g}")


def at_least(least: float, /, **values: float) -> None:
    for name, value in values.items():
        if not least <= value <= LARGEST:
            raise InputError(f"{name} must be from {least:g} to {LARGEST:g}")


def share(**values: float) -> None:
    for name, value in values.items():
        if not 0 < value < 1:
            raise InputError(f"{name} must lie between 0 and 1")
