"""The estimate stage: the population, from the tables that `tabulate` wrote."""

from typing import TYPE_CHECKING, Any

import numpy as np

from pipeline.estimate.estimators import checked
from pipeline.estimate.population import estimate_population
from pipeline.estimate.result import NotEstimable, Options
from pipeline.estimate.saved import Saved
from pipeline.estimate.strata import Strata
from pipeline.folders.run_folder import STAGES_FOLDER
from pipeline.progress import say
from pipeline.storage import Folder
from pipeline.work import Work

if TYPE_CHECKING:
    from pipeline.study import Study


def inputs(study: "Study") -> Any:
    return study.population.model_dump()


def options_of(study: "Study", seed: int = 0) -> Options:
    """Raises InputError for a model that the study's lists cannot take, so a run can call it before it links."""
    given = study.population.model_dump(exclude={"by"}, exclude_none=True)
    return checked(Options(seed=seed, **given), list(study.lists))


def read_strata(tabulated: Folder) -> Strata:
    about, arrays = tabulated.read_json("tables.json"), tabulated.read_arrays("tables.npz")
    return Strata(
        lists=tuple(about["lists"]),
        by=tuple(about["by"]),
        labels=[tuple(label) for label in about["strata"]],
        stratum=arrays["stratum"].astype(np.int64),
        history=arrays["history"].astype(np.int64),
        versions=np.vstack([arrays[name] for name in ("corrected", "observed", "invisible", "draws")]).astype(float),
    )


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
