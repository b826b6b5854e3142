"""The estimate stage: the population, from the tables that `tabulate` wrote."""

from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from linkcount.pipeline.checks.check import withheld
from linkcount.pipeline.checks.correction import check_correction
from linkcount.pipeline.core.progress import say
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.folders.run_folder import STAGES_FOLDER
from linkcount.pipeline.population.estimators.choice import checked
from linkcount.pipeline.population.estimators.result import NotEstimable, Options
from linkcount.pipeline.population.figures import estimate_population
from linkcount.pipeline.population.saved import Saved
from linkcount.pipeline.population.strata import read_strata

if TYPE_CHECKING:
    from linkcount.pipeline.core.study import Study


def inputs(study: "Study") -> Any:
    return study.population.model_dump()


def options_of(study: "Study", seed: int = 0) -> Options:
    """Raises InputError for a model that the study's lists cannot take, so a run can call it before it links."""
    given = study.population.model_dump(exclude={"by"}, exclude_none=True)
    return checked(Options(seed=seed, **given), list(study.lists))


def run(work: Work) -> None:
    summary: dict[str, Any] = {"checks": work.summary["checks"], "population": None}
    if not withheld(summary):
        summary["population"] = _estimate(work)
        check = check_correction(summary["population"], work.summary["linkage"])
        summary["checks"] = [*summary["checks"], asdict(check)]
        work.warnings += [] if check.passed else [check.message]
    if reason := withheld(summary):
        summary["population"] = None
        work.warnings.append(f"No population is given. {reason}")
    elif summary["population"]:
        work.warnings += summary["population"]["warnings"]
    work.folder.write_json("summary.json", summary)


def _estimate(work: Work) -> dict[str, Any] | None:
    places = [Folder(work.folder.url.rsplit("/", 1)[0]), *([work.previous / STAGES_FOLDER] if work.previous else [])]
    saved = Saved(place / name for place in places for name in place.names() if name.startswith("estimate-"))
    strata = read_strata(work.stages["tabulate"])
    options = options_of(work.study, work.seed)
    try:
        population = estimate_population(strata, options, work.map, saved, say)
    except NotEstimable as reason:
        population = None
        work.warnings.append(f"The population cannot be estimated. {reason}")
    if population and strata.by:
        with suppress(NotEstimable):
            pooled = estimate_population(strata.grouped(()), options, work.map, saved, say)
            population["pooled"] = {key: pooled[key] for key in ("estimate", "lower", "upper", "weak")}
    saved.write(work.folder, only_wanted=True)
    return population
