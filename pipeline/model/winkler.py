"""Winkler's fit: plain EM on the blocked pairs alone, with blank as a level, and labels weighted as in his eq. 6."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from linkcount.pipeline.comparison.compared import Compared
from linkcount.pipeline.comparison.counts import Counts
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import suggestion
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.model.describe import level_shares
from linkcount.pipeline.model.em import Fit, blank_model
from linkcount.pipeline.model.labels import Labels
from linkcount.pipeline.model.mixture import MATCH, NON_MATCH, Model, Parents, Structure
from linkcount.pipeline.model.statistics import Statistics

NOT_COMPARED = "not compared"
_CLASSES = {2: ["non-match", "match"], 3: ["other household", "same household", "match"]}
_HOUSEHOLD_KINDS = ("family_name", "text", "code")
_WEIGHT_OF_DECISIONS = 0.5
_WEIGHT_OF_PSEUDO_TRUTH = 0.2
_SETTLED = 1e-5  # the share of the matches that may change hands in a last round
_ABSURD = 10  # times the matches that the first model expects, or that would pair off all the records
_ROWS = 150_000  # more distinct patterns than this are sampled


@dataclass(frozen=True)
class Choices:
    """His Table 3. The shares of pseudo-truth are about the means of his Table 5."""

    classes: int = 3
    delta: float = 1e-6
    label_weight: float | None = None
    pseudo_truth: bool = False
    pseudo_matches: float = 0.77
    pseudo_non_matches: float = 0.88
    rounds: int = 300


def fit_blocked(work: Work, pilot: Model, compared: Compared, aliases: dict[str, str], labels: Labels | None) -> Fit:
    """Return a model of the blocked pairs; see `among_all_pairs`."""
    scheme = pilot.structure.scheme
    asked = work.study.linkage
    choices = Choices(**asked.model_dump(exclude_none=True, include=set(vars(Choices()))))
    parents = interacting(asked.interactions or [], scheme, aliases)
    partitions = compared.partitions
    thin = partial(_thin, compared, scheme, _ROWS // partitions + 1, work.seed)
    counts = Counts.join(work.map(thin, range(partitions), "thin counts"))
    if not len(counts):
        raise InputError('The blocking rules offer no pair, so `fit = "blocked"` has nothing to fit. Loosen them.')
    if choices.label_weight is not None and labels is None and not choices.pseudo_truth:
        work.warnings.append("`label_weight` had no effect: no compared pair is decided, and `pseudo_truth` is off.")
    fit = fit_counts(first_model(scheme, counts, choices.classes, pilot.matches), counts, parents, choices, labels)
    found = fit.model.matches.sum()
    records = sum(scheme.records)
    if found > _ABSURD * max(pilot.matches.sum(), records / 2):
        raise InputError(
            f"The fit on blocked pairs finds {found:,.0f} matches among {records:,} records, so its match class stands "
            'for something wider than one person, such as a place or a date. Leave out `fit = "blocked"`, or try '
            "`interactions` or tighter blocking rules."
        )
    return fit


def _thin(compared: Compared, scheme: Scheme, rows: int, seed: int, partition: int) -> Counts:
    counts = compared.counts(partition)
    return counts.where(scheme.can_match[counts.patterns[:, 0]]).thinned(rows, seed)


def interacting(groups: list[list[str]], scheme: Scheme, aliases: dict[str, str]) -> Parents:
    """Within each group, a field depends on those that the study mentions before it."""
    known = {alias: name.partition(":")[0] for alias, name in aliases.items()} | {name: name for name in scheme.fields}
    named = [name for group in groups for name in group]
    for name in named:
        if name not in known:
            raise InputError(f"linkage.interactions: {name!r} is not a field.{suggestion(name, known)}")
    order = list(dict.fromkeys(known[name] for name in named))
    parents: Parents = [[] for _ in scheme.fields]
    for at, field in enumerate(order):
        partners = {known[name] for group in groups if field in map(known.get, group) for name in group}
        if len(earlier := [other for other in order[:at] if other in partners]) > 2:
            raise InputError(
                f"linkage.interactions: {field!r} would depend on {', '.join(earlier)}, and the limit is two fields. "
                "Mention it before them, or drop an interaction."
            )
        parents[scheme.fields.index(field)] = [scheme.fields.index(other) for other in earlier]
    return parents


def first_model(scheme: Scheme, counts: Counts, classes: int, matches: np.ndarray) -> Model:
    """Matches agree, a household agrees on its own fields, and the rest is like the blocked pairs as a whole."""
    independent: Parents = [[] for _ in scheme.fields]
    structure = Structure(scheme, _CLASSES[classes], classes - 1, (independent, independent))
    p = np.ones((structure.cells, classes))
    for f, comparison in enumerate(scheme.comparisons):
        seen = np.bincount(counts.patterns[:, 1 + f], counts.pairs, len(comparison.levels)) + 0.5
        seen /= seen.sum()
        agreeing = np.append(seen[0], comparison.guess_m() * (1 - seen[0]))
        household = agreeing if comparison.kind in _HOUSEHOLD_KINDS else seen
        for side in (NON_MATCH, MATCH):
            structure.table(p, side, f)[:] = np.column_stack([seen, *[household][: classes - 2], agreeing])
    blocked = np.bincount(counts.patterns[:, 0], counts.pairs, len(matches))
    matches = np.minimum(matches, blocked / 2)
    others = np.outer(blocked - matches, [0.8, 0.2] if classes == 3 else [1.0])
    return Model.plain(structure, p, np.column_stack([others, matches]))


def fit_counts(start: Model, counts: Counts, parents: Parents, choices: Choices, labels: Labels | None) -> Fit:
    """As in the paper, an unsupervised fit under independence comes first. It gives the start and the pseudo-truth."""
    fit = _run_em(start, start.structure, counts, choices, [])
    weighted = []
    if labels is not None:
        weighted.append((labels, _WEIGHT_OF_DECISIONS))
    if choices.pseudo_truth:
        weighted.append((pseudo_truth(fit.model, counts, choices), _WEIGHT_OF_PSEUDO_TRUTH))
    if choices.label_weight is not None:
        weighted = [(some, choices.label_weight) for some, _ in weighted]
    if weighted or any(parents):
        fit = _run_em(fit.model, replace(start.structure, parents=(parents, parents)), counts, choices, weighted)
    # Labels add to the class sizes of eq. 6. Scaling all of them alike undoes that, and moves no pair's odds.
    model = fit.model
    groups = counts.patterns[:, 0]
    matches = np.bincount(groups, counts.pairs * model.match_probability(counts.patterns), len(model.pairs))
    scale = np.where(model.structure.scheme.can_match & (matches > 1), matches / model.matches, 1.0)
    return replace(fit, model=replace(model, pairs=model.pairs * scale[:, None]))


def pseudo_truth(model: Model, counts: Counts, choices: Choices) -> Labels:
    """Label the highest pairs as matches and the lowest as non-matches, up to a share of those expected of each."""
    odds = model.log_odds(counts.patterns)
    rising = counts[np.argsort(odds, kind="stable")]
    matches = counts.pairs @ model.match_probability(counts.patterns)
    below = rising.pairs.cumsum() - rising.pairs / 2  # a pattern goes with its middle pair
    is_match = counts.pairs.sum() - below <= choices.pseudo_matches * matches
    chosen = is_match | (below <= choices.pseudo_non_matches * (counts.pairs.sum() - matches))
    return Labels(rising.patterns[chosen], is_match[chosen], rising.pairs[chosen])


def _run_em(
    model: Model, structure: Structure, counts: Counts, choices: Choices, weighted: list[tuple[Labels, float]]
) -> Fit:
    layout = blank_model(structure, model)
    history = []
    log_likelihood = []
    before = np.zeros(len(counts))
    # Eq. 6 divided by 1 - λ, so that two sets of labels can each have their own weight.
    factors = [(labels, weight / max(1 - weight, 1e-9)) for labels, weight in weighted]
    patterns = np.concatenate([counts.patterns, *(labels.patterns for labels, _ in factors)])
    for _ in range(choices.rounds):
        posterior, of_patterns = model.expect(counts.patterns)
        log_likelihood.append(float(counts.pairs @ of_patterns))
        unlabelled = posterior * counts.pairs[:, None]
        mass = np.concatenate([unlabelled, *(factor * labels.mass(model) for labels, factor in factors)])
        model = maximise(layout, Statistics.of(layout, patterns, mass, np.ones(len(mass))), choices.delta)
        matches = unlabelled[:, -1]
        history.append(float(np.abs(matches - before).sum() / (matches.sum() + 1)))
        before = matches
        if history[-1] < _SETTLED:
            break
    return Fit(model, history, log_likelihood)


def maximise(layout: Model, sums: Statistics, delta: float) -> Model:
    """The mode under eq. 5's Dirichlet prior, which adds the share `delta` of all the pairs to every cell."""
    structure = layout.structure
    extra = delta * sums.totals.sum()
    p = np.ones_like(layout.p)
    for side, f in np.ndindex(2, len(structure.scheme.fields)):
        cells = structure.table(sums.by_cell, side, f)[..., structure.side(side), 0] + extra
        structure.table(p, side, f)[..., structure.side(side)] = cells / cells.sum(axis=2, keepdims=True)
    sizes = sums.totals + delta * sums.totals.sum(axis=1, keepdims=True) + 1e-6
    return replace(layout, p=p, pairs=sizes)


def among_all_pairs(model: Model, pilot: Model) -> Model:
    """Add the pairs outside the blocks as a class that no pattern belongs to.

    Every pair keeps its odds. Its weight gains the evidence of sharing a block, and its prior becomes that of all
    pairs, which is the scale on which entities are weighed.
    """
    inner = model.structure
    structure = replace(inner, classes=[NOT_COMPARED, *inner.classes], first_match=inner.first_match + 1)
    p = np.hstack([np.ones((inner.cells, 1)), model.p])
    list_factor = model.list_factor.copy()
    for f, u in enumerate(level_shares(pilot, NON_MATCH)):
        structure.table(p, NON_MATCH, f)[:, :, 1:, 0] = u[1:]
    structure.table(list_factor, NON_MATCH, 0)[:] = 1e-300
    outside = np.maximum(inner.scheme.pairs() - model.pairs.sum(axis=1), 0)
    return Model(structure, p, list_factor, np.column_stack([outside, model.pairs]), model.mixing)
