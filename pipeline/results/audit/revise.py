"""Revise a run's expected errors by an audit's answers."""

from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy import stats

from linkcount.pipeline.checks.check import Check
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.decisions.follow import Earlier
from linkcount.pipeline.decisions.ledger import Ledger
from linkcount.pipeline.decisions.lists import Lists
from linkcount.pipeline.entities.rates import Resolved
from linkcount.pipeline.results.audit.counts import Evidence, Z
from linkcount.pipeline.results.audit.measure import Measured
from linkcount.pipeline.results.audit.stored import measure_run
from linkcount.pipeline.results.finished import Finished

# The log of a true count of errors over the model's. Mostly the model is near, but it can be wrong by any factor.
_PRIOR = stats.t(df=2, scale=0.35)
_MOST_CORRECTED = 0.1  # by which an audit may raise a rate and the population still be corrected for it


def apply_audit(work: Work, ledger: Ledger, stated: Resolved) -> tuple[Resolved, list[Check], dict[str, Any]]:
    """Return the revised errors, the audit's check, and its section of the summary."""
    run = Finished(work.stages["resolve"] / "publish", work.stages, work.study)
    earlier = Earlier.among([work.out, work.previous], work.map)
    rates = stated.rates()
    measured = measure_run(run, ledger, rates["linked_pairs"], Lists.at(work.stages["prepare"], work.map), earlier)
    if not (measured and measured.is_whole and measured.is_current):
        work.warnings.append(
            f"The audit in {ledger.url} is not used: too few of its pairs are answered, or the links have changed too "
            "much since it was drawn. Finish it or draw another with `linkcount audit`, or remove the file."
        )
        return stated, [], {}
    summary = measured.describe() | {"model": {name: rates[name] for name in measured.rates()}}
    return revise(stated, measured), [check_audit(stated, measured)], {"audit": summary}


def revise(stated: Resolved, measured: Measured) -> Resolved:
    """The model's errors are the prior, and the answers are the data."""
    rates = stated.rates()
    expected = np.array(
        [rates["false_match_rate"] * rates["linked_pairs"], rates["missed_match_rate"] * rates["expected_matches"]]
    )
    out_of_reach = max(rates["unseen_matches"], measured.out_of_reach)
    false, false_doubt = _posterior(expected[0], measured.evidence(is_linked=True), 0)
    missed, missed_doubt = _posterior(expected[1], measured.evidence(is_linked=False), out_of_reach)
    kept = np.minimum([false, missed] / (expected + 1e-9), 1)
    more_false = max(false - expected[0], 0) * _shares(stated, measured, is_linked=True)
    more_missed = max(missed - expected[1], 0) * _shares(stated, measured, is_linked=False)

    # The pairs of frequent people take their share of the errors, which counts in the rates but not in the population.
    counted = (stated.linked.sum() + 1e-9) / (rates["linked_pairs"] + 1e-9)
    revised = stated.with_fewer(false=kept[0], missed=kept[1])
    revised = revised.with_more(false=counted * more_false, unseen=counted * more_missed)
    if stated.of_followers:
        linked, their_false, their_missed = stated.of_followers
        share = linked / (rates["linked_pairs"] + 1e-9)
        their_false = kept[0] * their_false + share * more_false.sum()
        their_missed = kept[1] * their_missed + share * more_missed.sum()
        revised = replace(revised, of_followers=(linked, their_false, their_missed))
    return replace(revised, doubt=float(np.hypot(false_doubt, missed_doubt) * np.sqrt(counted)))


def check_audit(stated: Resolved, measured: Measured) -> Check:
    """Fails where the errors are too many for a correction, or have no upper limit."""
    model = stated.rates()
    faults = []
    for name, found in measured.rates().items():
        if found["lower"] > model[name] + _MOST_CORRECTED:
            faults.append(
                f"The audit puts the {name.replace('_', ' ')} at {found['estimate']:.0%}, and at least "
                f"{found['lower']:.0%}, where the model expects {model[name]:.1%}."
            )
    if measured.is_unbounded:
        faults.append("The audit found missed matches even among the least alike pairs, so their number has no limit.")
    return Check.of(
        "audit",
        faults,
        f"The stated rates and the population's interval take in an audit of {len(measured.judged):,} pairs.",
        "See with `linkcount explain` why some of the audit's pairs were linked wrongly, and mend the study.",
    )


def _posterior(expected: float, evidence: Evidence, out_of_reach: float) -> tuple[float, float]:
    """The median count, held within the audit's own interval, and the standard deviation of a normal with that
    median whose 95% interval holds the posterior's."""
    lower, upper = evidence.interval()
    counts = np.geomspace(0.01, evidence.pairs.sum() + expected + 1, 2000)
    log_density = _PRIOR.logpdf(np.log(counts / (expected + 1))) + evidence.log_likelihood(counts, out_of_reach)
    mass = np.cumsum(np.exp(log_density - log_density.max()))
    low, median, high = counts[np.searchsorted(mass, np.multiply([0.025, 0.5, 0.975], mass[-1]))]
    median = np.clip(median, lower, upper + out_of_reach)
    return float(median), float(max(high - median, median - low) / Z)


def _shares(stated: Resolved, measured: Measured, is_linked: bool) -> np.ndarray:
    """How the errors that the audit found are spread over the pairs of lists. The links count as one more error."""
    list_pairs = [sorted(pair) for pair in combinations_with_replacement(stated.lists, 2)]
    found = np.zeros(len(list_pairs))
    weights = []
    for one, weight in zip(measured.judged, measured.weights(), strict=True):
        if one.is_error and one.is_linked == is_linked:
            found[list_pairs.index(sorted(one.lists))] += weight
            weights.append(weight)
    links = stated.linked.sum(axis=0) + 1e-9
    found += np.mean(weights or 1) * links / links.sum()
    return found / found.sum()
