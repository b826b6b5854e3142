"""Link overlapping lists of people, measure the linkage error, and estimate the population.

This folder is installed as `linkcount`, and `pipeline/` as `linkcount.pipeline`. The names below are the public ones.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# Prefect may report its use as it loads, so this comes before every module that imports it. Children inherit it.
os.environ.update(
    DO_NOT_TRACK="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS="false",
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
)

if TYPE_CHECKING:
    from linkcount import limits as limits
    from linkcount.api.archive import archive as archive
    from linkcount.api.breakdown import breakdown as breakdown
    from linkcount.api.demo import demo as demo
    from linkcount.api.estimate import estimate as estimate
    from linkcount.api.export import export as export
    from linkcount.api.init import init as init
    from linkcount.api.result import Population as Population
    from linkcount.api.result import Result as Result
    from linkcount.api.run import run as run
    from linkcount.api.sensitivity import sensitivity as sensitivity
    from linkcount.api.serve import deploy as deploy
    from linkcount.api.serve import serve as serve
    from linkcount.api.simulate import simulate as simulate
    from linkcount.api.ui import ui as ui
    from linkcount.api.winkler import reproduce as reproduce
    from linkcount.pipeline.core.errors import InputError as InputError
    from linkcount.pipeline.core.errors import LinkcountError as LinkcountError
    from linkcount.pipeline.core.study import Study as Study
    from linkcount.pipeline.core.study import load_study as load_study
    from linkcount.pipeline.results.audit.session import Audit as Audit
    from linkcount.pipeline.results.evaluate.scores import evaluate as evaluate
    from linkcount.pipeline.results.review.explain import explain as explain
    from linkcount.pipeline.results.review.session import Review as Review
    from linkcount.pipeline.simulation.documented import write_conflict as write_conflict
    from linkcount.pipeline.simulation.lists import write_lists as write_lists
    from linkcount.pipeline.simulation.sabotage import Sabotage as Sabotage

# Each name loads its module when it is first used, so that importing the package costs nothing.
_MODULES = {
    "Audit": "pipeline.results.audit.session",
    "InputError": "pipeline.core.errors",
    "LinkcountError": "pipeline.core.errors",
    "Population": "api.result",
    "Result": "api.result",
    "Review": "pipeline.results.review.session",
    "Sabotage": "pipeline.simulation.sabotage",
    "Study": "pipeline.core.study",
    "archive": "api.archive",
    "breakdown": "api.breakdown",
    "demo": "api.demo",
    "deploy": "api.serve",
    "estimate": "api.estimate",
    "evaluate": "pipeline.results.evaluate.scores",
    "explain": "pipeline.results.review.explain",
    "export": "api.export",
    "init": "api.init",
    "load_study": "pipeline.core.study",
    "reproduce": "api.winkler",
    "run": "api.run",
    "sensitivity": "api.sensitivity",
    "serve": "api.serve",
    "simulate": "api.simulate",
    "ui": "api.ui",
    "write_conflict": "pipeline.simulation.documented",
    "write_lists": "pipeline.simulation.lists",
}

if not TYPE_CHECKING:  # a type checker should still refuse a name that is not there
    __all__ = ["limits", *_MODULES]

    def __getattr__(name: str) -> object:
        if name == "limits":
            return import_module("linkcount.limits")
        if name not in _MODULES:
            raise AttributeError(f"module 'linkcount' has no attribute {name!r}")
        return getattr(import_module(f"linkcount.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
