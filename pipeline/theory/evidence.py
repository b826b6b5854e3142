"""§5 for a run: the noise within people against the separation between them, in bits of the fitted model's weights.

A flawless copy of a record has some log odds of being its match. That is the separation: the distance from a person's
true values to the point where a stranger is as likely. The noise is how much of it errors and blanks use up.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linkcount.pipeline.comparison import outcomes
from linkcount.pipeline.comparison.counts import Counts
from linkcount.pipeline.model.describe import BITS, level_shares
from linkcount.pipeline.model.draws import PatternSampler, match_classes
from linkcount.pipeline.model.mixture import MATCH, NON_MATCH, Model

DRAWS = 12_000
EXTRA_BITS = np.arange(-60, 100, 0.1)


@dataclass(frozen=True)
class Evidence:
    """True pairs drawn from the model."""

    model: Model
    patterns: np.ndarray
    share: np.ndarray  # of all true pairs, for which each stands
    odds: np.ndarray  # in bits
    flawless_odds: np.ndarray

    @staticmethod
    def draw(model: Model, counts: Counts, seed: int) -> "Evidence":
        """Fields are blank as often as in the pairs of `counts`."""
        drawer = PatternSampler.of(model, counts, match_classes(model.structure, DRAWS), seed)
        patterns, pairs = drawer.draw(model)
        blanks = drawer.blanks.copy()
        for group in np.unique(blanks[:, 0]):  # a field that one of the two lists lacks is no flaw
            rows = blanks[:, 0] == group
            blanks[rows] = blanks[rows].max(axis=0)
        flawless = _without_errors(model).draw(blanks, drawer.classes, drawer.chance)
        kept = model.structure.scheme.can_match[patterns[:, 0]]
        share = (pairs[kept] + 1e-12) / (pairs[kept] + 1e-12).sum()
        return Evidence(model, patterns[kept], share, *(BITS * model.log_odds(p[kept]) for p in (patterns, flawless)))

    def separation(self) -> dict[str, float | None]:
        separation = float(self.share @ self.flawless_odds)
        noise = max(0.0, separation - float(self.share @ self.odds))
        return {
            "noise_bits": noise,
            "separation_bits": separation,
            "noise_to_separation": noise / separation if separation > 0 else None,
            "matches_lost_in_noise": float(self.share @ (self.odds < 0)),
        }

    def errors(self, extra_bits: np.ndarray) -> np.ndarray:
        """False and missed pairs for each true pair, if every pair's odds rose by each of `extra_bits`.

        At odds o there are 1/o strangers for each true pair, and the best rule links where o is over 1.
        """
        order = np.argsort(self.odds)
        odds = np.clip(self.odds[order], -200, 200)
        share = self.share[order]
        missed = np.append(0, np.cumsum(share))
        false = np.append(np.cumsum((share * 2**-odds)[::-1])[::-1], 0)
        cut = np.searchsorted(odds, -extra_bits)
        return missed[cut] + false[cut] * 2.0**-extra_bits

    def bits_to_reach(self, errors: float) -> float:
        """The extra bits that bring the errors down to this many. Negative if there are bits to spare."""
        return float(EXTRA_BITS[self.errors(EXTRA_BITS) > errors].max(initial=EXTRA_BITS[0]) + 0.1)

    def fields(self) -> dict[str, dict[str, Any]]:
        """Each field's mean weight in a true pair, alone and on top of the others, and how often it fails."""
        found = {}
        model = self.model
        levels = zip(level_shares(model, MATCH), level_shares(model, NON_MATCH), strict=True)
        for f, (comparison, (m, u)) in enumerate(zip(model.structure.scheme.comparisons, levels, strict=True)):
            level = self.patterns[:, 1 + f]
            blanked = self.patterns.copy()
            blanked[:, 1 + f] = 0
            found[comparison.field] = {
                "bits": float(self.share @ np.append(0, np.log2(m[1:] / u[1:]))[level]),
                "bits_beyond_others": float(self.share @ (self.odds - BITS * model.log_odds(blanked))),
                "blank": float(self.share @ (level == 0)),
                "differs": float(self.share @ ((level > 0) & (comparison.grades[level] != outcomes.EQUAL))),
            }
        return found


def _without_errors(model: Model) -> Model:
    """A model to draw from, in which the records of one person agree on every field."""
    p = model.p.copy()
    for f, comparison in enumerate(model.structure.scheme.comparisons):
        table = model.structure.table(p, MATCH, f)
        table *= np.where(comparison.grades == outcomes.EQUAL, 1, 1e-30)[:, None]
        table /= table.sum(axis=2, keepdims=True)
    return replace(model, p=p)
