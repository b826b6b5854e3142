"""The methods paragraph, written to be copied into a publication."""

from typing import Any

from linkcount.pipeline.core.study import Study
from linkcount.pipeline.results.report.wording import count, counted, level, rate

ESTIMATORS = {
    "average": "an average of log-linear models, weighted by AIC, that allow for dependence between lists and for "
    "unequal chances of being listed",
    "chapman": "Chapman's estimator for two independent lists",
    "lincoln-petersen": "the Lincoln-Petersen estimator for two independent lists",
    "bic": "the hierarchical log-linear model with the lowest BIC",
    "sparse": "a log-linear model chosen stepwise, which allows for empty overlaps",
    "graphical": "a Bayesian average over decomposable graphical models",
    "latent-class": "a Bayesian latent-class model with a Dirichlet-process prior",
}


def is_blocked(summary: dict[str, Any]) -> bool:
    """A rule of no fields offers every pair."""
    return all(rule["rule"] for rule in summary["blocking"]["rules"])


def methods(summary: dict[str, Any], study: Study, version: str) -> str:
    records = summary["records"]
    linkage = summary["linkage"]
    fit = summary["fit"]
    blocking = summary["blocking"]
    rounds = counted(fit["rounds"], "round")
    decided = sum(summary.get("decisions", {}).get(answer, 0) for answer in ("same", "different"))
    sentences = [
        f"We linked {counted(sum(records.values()), 'record')} from {counted(len(records), 'list')} with linkcount "
        f"{version}, comparing {', '.join(fit['fields'])}.",
        f"Blocking with {counted(len(blocking['rules']), 'rule')}{' chosen from the data' * blocking['chosen']} gave "
        f"{counted(summary['pairs_compared'], 'pair')} to compare."
        if is_blocked(summary)
        else "All pairs of records were compared.",
        "A Fellegi-Sunter model was fitted"
        + " to those pairs alone, after Winkler," * (study.linkage.fit == "blocked")
        + " by expectation-maximisation, which "
        + (f"converged in {rounds}." if fit["converged"] else f"had not converged after {rounds}."),
        f"Clerical review decided {counted(decided, 'pair')}, and the result keeps to that." * bool(decided),
        f"The records were resolved into {counted(summary['entities'], 'person', 'people')}.",
        f"An estimated {rate(linkage['false_match_rate'])} of the matched pairs are false and "
        f"{rate(linkage['missed_match_rate'])} of the true pairs are missed, those lost in blocking included."
        * bool(linkage["linked_pairs"]),
        *_population(summary["population"], study),
        summary["limits"]["explanation"] * (summary["limits"]["verdict"] != "links"),
    ]
    return " ".join(filter(None, sentences))


def _population(population: dict[str, Any] | None, study: Study) -> list[str]:
    if not population:
        return ["The size of the population could not be estimated."]
    model = population["model"]
    estimator = ESTIMATORS.get(study.population.model or "") or ESTIMATORS.get(model, f"the log-linear model {model}")
    by = population.get("by")
    within = (
        f", within each of {counted(len(population['strata']), 'stratum', 'strata')} of {', '.join(by)}" if by else ""
    )
    upper = "no upper limit" if population["upper"] is None else count(population["upper"])
    lacking = len(population.get("strata_lacking", ()))
    return [
        f"We corrected the table of overlaps for linkage error and estimated the population by {estimator}{within}.",
        f"The estimate is {count(population['estimate'])} people ({level(population['level'])} interval "
        f"{count(population['lower'])} to {upper}).",
        "The interval allows for sampling"
        + ", the choice of model" * (population["width_shares"]["model_choice"] > 0)
        + " and linkage error.",
        f"In {counted(lacking, 'stratum', 'strata')} without an estimate, only the people seen are counted."
        * bool(lacking),
        "The estimate is flagged as weak." * population["weak"],
    ]
