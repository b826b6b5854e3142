"""The estimate stage: the population, from the tables that `tabulate` wrote."""

from typing import TYPE_CHECKING, Any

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
    places = [Folder(work.folder.url.rsplit("/", 1)[0]), *([work.previous / STAGES_FOLDER] if work.previous else [])]
    saved = Saved(place / name for place in places for name in place.names() if name.startswith("estimate-"))
    strata = read_strata(work.stages["tabulate"])
    try:
        population = estimate_population(strata, options_of(work.study, work.seed), work.map, saved, say)
        work.warnings += population["warnings"]
    except NotEstimable as reason:
        population = None
        work.warnings.append(f"The population cannot be estimated. {reason}")
    saved.write(work.folder, only_wanted=True)
    work.folder.write_json("summary.json", {"population": population})
