"""`linkcount sensitivity`, as a Python function."""

from collections.abc import Sequence
from typing import Any

from linkcount.options import Place
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.population.estimators.result import Options
from linkcount.pipeline.population.sensitivity import FAMILIES, by_family, without_each_list
from linkcount.pipeline.results.archive import Stored


def sensitivity(run: Place, models: Sequence[str] | None = None) -> dict[str, Any]:
    """The total of a run or an archive as `reported`, without each of its `lists`, and under each family of `models`.

    Every row keeps the run's linkage error. `blanks` is how far each label moves if blanks are not random.
    """
    stored = Stored.read(Folder.at(run))
    reported = stored.estimated().figures
    options = Options(**stored.settings)
    return {
        "reported": {key: reported[key] for key in ("estimate", "lower", "upper", "seen", "weak", "level", "model")},
        "lists": without_each_list(stored.strata, options),
        "models": by_family(stored.strata, options, tuple(models or FAMILIES)),
        "blanks": reported.get("if_blanks_not_random", []),
    }
