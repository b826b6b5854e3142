"""The multinomial profile-likelihood interval of a population's size."""

import math
from collections.abc import Callable

FARTHEST = 1e7  # times the estimate; a limit beyond this is no limit
PRECISION = 1e-7


def profile_interval(
    deviance: Callable[[float], float], seen: float, missed: float, stderr: float, z: float
) -> tuple[float, float]:
    """`deviance` is that of the table completed with a given number on no list; `missed` is its Poisson estimate."""

    def loss(unseen: float) -> float:
        return deviance(unseen) - 2 * _multinomial_term(unseen, seen + unseen)

    peak, least = _minimum(loss, missed, stderr)

    def excess(unseen: float) -> float:  # nearly straight on each side, so the secant converges at once
        return math.sqrt(max(loss(unseen) - least, 0)) - z

    def limit(direction: int) -> float:
        inside = (peak, -z)
        step = math.log1p(z * max(stderr, 0.5) / (peak + 1))
        while True:
            point = max(0.0, (peak + 1) * math.exp(direction * step) - 1)
            if point > FARTHEST * (seen + missed):
                return math.inf
            if (value := excess(point)) > 0:
                return _root(excess, inside, (point, value), PRECISION * (seen + missed))
            if point == 0:
                return 0.0
            inside = (point, value)
            step = step * 1.6

    return seen + limit(-1), seen + limit(1)


def _multinomial_term(unseen: float, total: float) -> float:
    """log(total! unseen^unseen / (unseen! total^total)) + seen. Past 100, by Stirling's formula, as Rcapture does."""

    def part(count: float, exact: bool) -> float:
        if exact:
            return math.lgamma(count + 1) - count * math.log(count or 1) + count
        return math.log(2 * math.pi * count) / 2

    return part(total, total <= 100) - part(unseen, total <= 100 or unseen < 0.5)


# The two searches below are scipy.optimize's job, but importing it would take longer than the whole command does.
def _minimum(loss: Callable[[float], float], near: float, scale: float) -> tuple[float, float]:
    """Newton's method on finite differences in log(1 + x), for x of 0 or more."""
    at = math.log1p(near)
    least = loss(near)
    width = min(0.02, 0.02 * max(scale, 1) / (near + 1))
    for _ in range(30):
        middle = max(at, width)
        left = loss(math.expm1(middle - width))
        right = loss(math.expm1(middle + width))
        curvature = left + right - 2 * (least if middle == at else loss(math.expm1(middle)))
        step = width * (left - right) / (2 * curvature) if curvature > 0 else math.copysign(1, left - right)
        trial = max(0.0, middle + max(-1.0, min(1.0, step)))
        while (value := loss(math.expm1(trial))) > least and abs(trial - at) > 1e-3 * width:
            trial = (trial + at) / 2
        gain = least - value
        if gain > 0:
            at = trial
            least = value
        if gain < 1e-4 * (curvature > 0) + 1e-9:
            break
    return math.expm1(at), least


def _root(
    function: Callable[[float], float], one: tuple[float, float], other: tuple[float, float], tolerance: float
) -> float:
    """False position with Anderson and Bjorck's weights, between two (point, value) pairs of opposite sign."""
    a, at_a = one
    b, at_b = other
    for _ in range(60):
        point = b - at_b * (b - a) / (at_b - at_a)
        if abs(point - b) < tolerance:
            break
        value = function(point)
        if value * at_b < 0:
            a = b
            at_a = at_b
        else:
            at_a *= 1 - value / at_b if abs(value) < abs(at_b) else 0.5
        b = point
        at_b = value
    return point
