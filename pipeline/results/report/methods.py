"""The methods paragraph, written to be copied into a publication, and the works that it cites."""

from collections.abc import Iterator
from typing import Any

from linkcount.pipeline.core.study import Study
from linkcount.pipeline.results.report.language import _, finished
from linkcount.pipeline.results.report.wording import count, counted, level, rate

# By the short form that the paragraph uses in every language.
REFERENCES = {
    "Chan, Silverman & Vincent 2021": "Chan, L., Silverman, B. W. and Vincent, K. (2021). Multiple systems estimation "
    "for sparse capture data. Journal of the American Statistical Association 116, 1297–1306.",
    "Chapman 1951": "Chapman, D. G. (1951). Some properties of the hypergeometric distribution with applications to "
    "zoological sample censuses. University of California Publications in Statistics 1, 131–160.",
    "Darroch et al. 1993": "Darroch, J. N., Fienberg, S. E., Glonek, G. F. V. and Junker, B. W. (1993). A three-sample "
    "multiple-recapture approach to census population estimation with heterogeneous catchability. Journal of the "
    "American Statistical Association 88, 1137–1148.",
    "Fellegi & Sunter 1969": "Fellegi, I. P. and Sunter, A. B. (1969). A theory for record linkage. Journal of the "
    "American Statistical Association 64, 1183–1210.",
    "Fienberg 1972": "Fienberg, S. E. (1972). The multiple recapture census for closed populations and incomplete 2^k "
    "contingency tables. Biometrika 59, 591–603.",
    "Madigan & York 1997": "Madigan, D. and York, J. C. (1997). Bayesian methods for estimation of the size of a "
    "closed population. Biometrika 84, 19–31.",
    "Manrique-Vallier 2016": "Manrique-Vallier, D. (2016). Bayesian population size estimation using Dirichlet process "
    "mixtures. Biometrics 72, 1246–1254.",
    "Rubin 1987": "Rubin, D. B. (1987). Multiple Imputation for Nonresponse in Surveys. Wiley.",
    "Zwane et al. 2004": "Zwane, E. N., van der Pal-de Bruin, K. and van der Heijden, P. G. M. (2004). The "
    "multiple-record systems estimator when registrations refer to different but overlapping populations. Statistics "
    "in Medicine 23, 2267–2281.",
}
Summary = dict[str, Any]


def is_blocked(summary: Summary) -> bool:
    """A rule of no fields offers every pair."""
    return all(rule["rule"] for rule in summary["blocking"]["rules"])


def methods(summary: Summary, study: Study, version: str) -> str:
    sentences = [*_linkage(summary, study, version), *_counting(summary, study), *_population(summary, study)]
    if summary["limits"]["verdict"] != "links":
        sentences += [sentence for sentence, _is_translated in finished(summary["limits"]["explanation"])]
    return " ".join(sentences)


def references(paragraph: str) -> list[str]:
    return [reference for short, reference in REFERENCES.items() if short in paragraph]


def _linkage(summary: Summary, study: Study, version: str) -> Iterator[str]:
    records = summary["records"]
    linkage = summary["linkage"]
    fit = summary["fit"]
    yield _(
        "We linked {records} from {lists} with linkcount {version}, comparing {fields}.",
        records=counted(sum(records.values()), "record"),
        lists=counted(len(records), "list"),
        version=version,
        fields=", ".join(fit["fields"]),
    )
    if is_blocked(summary):
        rules = counted(len(summary["blocking"]["rules"]), "rule")
        pairs = counted(summary["pairs_compared"], "pair")
        yield _("Blocking with {rules} gave {pairs} to compare.", rules=rules, pairs=pairs)
    else:
        yield _("All pairs of records were compared.")
    yield _("The model of matches (Fellegi & Sunter 1969) was fitted by expectation-maximisation.")
    if study.linkage.fit == "blocked":
        yield _("It was fitted to the compared pairs alone, after Winkler.")
    if not fit["converged"]:
        yield _("It had not converged after {rounds}.", rounds=counted(fit["rounds"], "round"))
    if decided := sum(summary.get("decisions", {}).get(answer, 0) for answer in ("same", "different")):
        yield _("Clerical review decided {pairs}, and the result keeps to that.", pairs=counted(decided, "pair"))
    yield _("The records were resolved into {entities}.", entities=counted(summary["entities"], "entity", "entities"))
    if linkage["linked_pairs"]:
        yield _(
            "An estimated {false} of the matched pairs are false and {missed} of the true pairs are missed, those lost "
            "in blocking included.",
            false=rate(linkage["false_match_rate"]),
            missed=rate(linkage["missed_match_rate"]),
        )


def _counting(summary: Summary, study: Study) -> Iterator[str]:
    counting = summary["counting"]
    if left_out := sum(row["records"] for row in counting["left_out"]):
        yield _(
            "We did not count {records} that gave no separate sighting of one person in the study.",
            records=counted(left_out, "record"),
        )
    if counting["gaps"]:
        yield _("Dates and places that a list does not cover were structural zeros (Zwane et al. 2004).")
    if blank := [row["column"] for row in counting["labels"] if row["blank"]]:
        yield _("Blanks in {columns} were imputed, with their uncertainty (Rubin 1987).", columns=", ".join(blank))
    if any(source.area for source in study.lists.values()):
        yield _("The survey's sampled areas were resampled whole.")


def _estimator(model: str) -> str:
    known = {
        "average": _(
            "an average of log-linear models (Fienberg 1972), weighted by AIC, that allow for dependence between lists "
            "and for unequal chances of being listed (Darroch et al. 1993)"
        ),
        "chapman": _("the estimator for two independent lists of Chapman 1951"),
        "lincoln-petersen": _("the Lincoln-Petersen estimator for two independent lists"),
        "bic": _("the hierarchical log-linear model (Fienberg 1972) with the lowest BIC"),
        "sparse": _(
            "a log-linear model chosen stepwise, which allows for empty overlaps (Chan, Silverman & Vincent 2021)"
        ),
        "graphical": _("a Bayesian average over decomposable graphical models (Madigan & York 1997)"),
        "latent-class": _("a Bayesian latent-class model with a Dirichlet-process prior (Manrique-Vallier 2016)"),
    }
    return known.get(model, "")


def _population(summary: Summary, study: Study) -> Iterator[str]:
    if not (population := summary["population"]):
        yield _("The size of the population could not be estimated.")
        return
    model = population["model"]
    estimator = _estimator(model if model == "chapman" else study.population.model or model) or _estimator(model)
    yield _(
        "We corrected the table of overlaps for linkage error and estimated the population by {estimator}.",
        estimator=estimator or _("the log-linear model {model} (Fienberg 1972)", model=model),
    )
    if by := population.get("by"):
        strata = counted(len(population["strata"]), "stratum", "strata")
        yield _("The population was split into {strata} by {columns}.", strata=strata, columns=", ".join(by))
    if population.get("pooling") == "partial" and (by or summary["counting"]["gaps"]):
        yield _("The strata shared one model, with random effects on each list's rate.")
    if population.get("outsiders"):
        yield _("People from outside the population were estimated, and left out.")
    yield _(
        "The estimate is {people} ({level} interval {lower} to {upper}).",
        people=counted(population["estimate"], "person", "people"),
        level=level(population["level"]),
        lower=count(population["lower"]),
        upper=_("no upper limit") if population["upper"] is None else count(population["upper"]),
    )
    if population["width_shares"]["model_choice"] > 0:
        yield _("The interval allows for sampling, the choice of model and linkage error.")
    else:
        yield _("The interval allows for sampling and linkage error.")
    if lacking := len(population.get("strata_lacking", ())):
        strata = counted(lacking, "stratum", "strata")
        yield _("In {strata} without an estimate, only the people seen are counted.", strata=strata)
    if population["weak"]:
        yield _("The estimate is flagged as weak.")
