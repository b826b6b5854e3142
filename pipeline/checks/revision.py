"""Run the checks of the linkage, and raise its error rates to what they found."""

from dataclasses import replace

import numpy as np

from linkcount.pipeline.checks.check import Check
from linkcount.pipeline.checks.dependence import check_dependence
from linkcount.pipeline.checks.false import check_joined, find_joined
from linkcount.pipeline.checks.fields import check_fields
from linkcount.pipeline.checks.keys import between_lists
from linkcount.pipeline.checks.large_entities import check_large_entities
from linkcount.pipeline.checks.missed import check_missed, find_missed
from linkcount.pipeline.checks.overlap import check_overlap
from linkcount.pipeline.checks.rare_names import RareNames, check_rare_names
from linkcount.pipeline.checks.table import PairTable
from linkcount.pipeline.entities.rates import Resolved
from linkcount.pipeline.records.prepared import Prepared


def check_linkage(
    table: PairTable, rare_names: list[RareNames], prepared: Prepared, stated: Resolved, audited: Resolved
) -> tuple[list[Check], Resolved]:
    """`stated` are the model's own errors, and `audited` the same after any audit. The latter are returned, raised
    to the checks' evidence."""
    rates = stated.rates()
    betweens = between_lists(table)
    missed = find_missed(betweens)
    joined = list(map(find_joined, betweens))
    missed_check = check_missed(missed, stated)
    false_check = check_joined(joined, np.array([row["false_match_rate"] for row in rates["by_lists"]]))
    names_check = check_rare_names(rare_names, prepared, rates["missed_match_rate"])

    least_missed = np.zeros(len(rates["by_lists"]))
    least_false = np.zeros(len(rates["by_lists"]))
    for found in joined:
        least_false[found.between.counts.list_pair] = found.pairs
    for unlinked in missed:  # each pair of lists comes before the groups that it is in
        pairs = table.scheme.pairs()[unlinked.list_pairs]
        further = max(unlinked.pairs - least_missed[unlinked.list_pairs].sum(), 0)
        least_missed[unlinked.list_pairs] += further * pairs / max(pairs.sum(), 1)
    # Rare names may be a little less often listed, so what they show counts only when it fails their check.
    for names in [] if names_check.passed else rare_names:
        of_list = np.any(np.array(table.scheme.list_pairs) == names.source, axis=0)
        odds = names.missed / (1 - names.missed)
        least_missed = np.maximum(least_missed, of_list * odds * stated.linked.sum(axis=0))
    more_missed = np.maximum(least_missed - (audited.missed + audited.unseen).sum(axis=0), 0)
    more_false = np.maximum(least_false - audited.false.sum(axis=0), 0)

    checks = [
        _with_revision(missed_check, more_missed.sum(), "missed"),
        _with_revision(false_check, more_false.sum(), "false"),
        check_fields(table),
        check_dependence(table),
        names_check,
        check_overlap(table.scheme, betweens),
        check_large_entities(table),
    ]
    return checks, audited.with_more(unseen=more_missed, false=more_false)


def _with_revision(check: Check, pairs: float, kind: str) -> Check:
    if not check.passed or pairs < 1:
        return check
    message = f"The pairs show {pairs:,.0f} more {kind} matches than the model expects, which is few enough to correct."
    return replace(check, message=f"{message} The stated rate and the population include them.")
