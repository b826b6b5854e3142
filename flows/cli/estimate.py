"""`linkcount estimate`."""

import json
import textwrap
from typing import Annotated, Any

from typer import Argument, Option

from linkcount.cli.options import Json, Scheduler, Workers, taking
from linkcount.cli.screen import print_warnings

MODEL_HELP = (
    "average (the default), chapman, lincoln-petersen, M0, Mt, Mh-FORM or Mth-FORM (chao, poisson, darroch, gamma), "
    "Mb, Mbh, a formula such as 'a*b + c', bic, sparse, graphical or latent-class."
)
MODELS_SHOWN = 6


def _of_the_models(
    level: Annotated[float | None, Option(metavar="P", help="Level of the interval [default: 0.95].")] = None,
    bias_correction: Annotated[
        bool | None, Option("--bias-correction", help="M models: correct small-sample bias.")
    ] = None,
    max_order: Annotated[int | None, Option(metavar="N", help="bic: the most lists in one term.")] = None,
    threshold: Annotated[
        float | None, Option(metavar="P", help="sparse: add pairs under this [default: 0.02].")
    ] = None,
    replicates: Annotated[
        int | None, Option(metavar="N", help="sparse: bootstrap replicates, or 0 for none [default: 1000].")
    ] = None,
    prior_count: Annotated[
        float | None, Option(metavar="X", help="graphical: prior count of a cell [default: 1 in all].")
    ] = None,
    max_missed: Annotated[
        int | None, Option(metavar="N", help="graphical: the most people on no list [default: 30 for each seen].")
    ] = None,
    classes: Annotated[int | None, Option(metavar="N", help="latent-class: the most classes [default: 10].")] = None,
    pooling: Annotated[
        str | None,
        Option(metavar="HOW", help="average: `partial` lets strata borrow from each other; `none` does not."),
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Seed of every random draw.")] = None,
) -> None:
    """None leaves a setting to the run, or else to its default."""


@taking(_of_the_models)
def estimate(
    table: Annotated[
        str, Argument(metavar="TABLE", help="A 0/1 column for each list and a column `count`; or a run or archive.")
    ],
    model: Annotated[str | None, Option(metavar="NAME", help=MODEL_HELP)] = None,
    by: Annotated[list[str] | None, Option(metavar="COLUMN", help="Estimate each stratum, and add them up.")] = None,
    as_json: Json = False,
    lists: Annotated[
        list[str] | None, Option("--list", metavar="COLUMN", help="Use these lists [default: every 0/1 column].")
    ] = None,
    count: Annotated[str | None, Option(metavar="COLUMN", help="The column of counts, if not `count`.")] = None,
    pooled: Annotated[bool, Option("--pooled", help="Ignore the strata of a run.")] = False,
    cache: Annotated[
        str | None, Option(metavar="DIR", help="Keep estimates here; compute only changed strata.")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    **settings: Any,
) -> None:
    """Estimate a population from a capture table or a run."""
    from linkcount.api.estimate import estimate as estimate_size
    from linkcount.pipeline.core.errors import InputError

    if pooled and by:
        raise InputError("Give --by or --pooled, not both.")
    settings |= {"lists": lists or (), "count": count, "cache": cache, "workers": workers, "scheduler": scheduler}
    result = estimate_size(table, model, [] if pooled else by or None, **settings)
    print_warnings(result["warnings"])
    print(json.dumps(result, indent=1, allow_nan=False) if as_json else describe(result))


def describe(result: dict[str, Any]) -> str:
    if result["estimate"] is None:
        return _lines({"People seen": f"{result['seen']:,.0f}", "Population": f"not estimated. {result['reason']}"})
    interval = f"{100 * result['level']:g}% interval {_range(result)}" + ("; weak" if result["weak"] else "")
    lines = {
        "People seen": f"{result['seen']:,.0f} on {', '.join(result['lists'])}",
        "Population": f"{result['estimate']:,.0f} ({interval})",
        "Model": result["model"] + (f" ({result['formula']})" if "formula" in result else ""),
    }
    if "deviance" in result:
        lines["Fit"] = "deviance {deviance:,.2f} on {df:,} df, AIC {aic:,.2f}, BIC {bic:,.2f}".format(**result)
    if "r_hat" in result:
        lines["Chains"] = "{chains}, R-hat {r_hat:.3f}, {effective_sample_size:,.0f} effective samples".format(**result)
    if result["width_shares"]["sampling"] < 1:
        parts = result["width_shares"].items()
        lines["Width from"] = ", ".join(f"{source.replace('_', ' ')} {share:.0%}" for source, share in parts if share)
    if uncorrected := result.get("uncorrected"):
        lines["Uncorrected"] = f"{uncorrected['estimate']:,.0f} ({_range(uncorrected)}), taking the links as certain"
    if invisible := {share: size for share, size in result.get("if_matches_invisible", {}).items() if size}:
        lines["Sensitivity"] = "; ".join(
            f"{size:,.0f} if a further {share} of matches are invisible" for share, size in invisible.items()
        )
    if outsiders := result.get("outsiders"):
        shares = ("{estimate:.1%} of {list} ({lower:.1%} to {upper:.1%})".format(**row) for row in outsiders)
        lines["Outsiders"] = "; ".join(shares)
    lines["Assumed"] = result["assumption"]
    return "\n\n".join(part for part in (_lines(lines), _models(result), _strata(result)) if part)


def _lines(lines: dict[str, str]) -> str:
    return "\n".join(
        textwrap.fill(text, 110, initial_indent=f"{name + ':':<13}", subsequent_indent=" " * 13)
        for name, text in lines.items()
    )


def _range(figures: dict[str, Any]) -> str:
    return f"{figures['lower']:,.0f} to " + ("no limit" if figures["upper"] is None else f"{figures['upper']:,.0f}")


def _models(result: dict[str, Any]) -> str:
    if not (models := result.get("models")):
        return ""
    heading, key, style = ("Weight", "weight", ".0%") if "weight" in models[0] else ("BIC", "bic", ",.1f")
    rows = [f"{heading:>8}{'Estimate':>13}  Model"]
    for model in models[:MODELS_SHOWN]:
        size = "none" if model["estimate"] is None else f"{model['estimate']:,.0f}"
        rows.append(f"{model[key]:>8{style}}{size:>13}  {model['model']}")
    if len(models) > MODELS_SHOWN:
        sizes = [model["estimate"] for model in models]
        rows.append(f"The {len(models)} plausible models range from {min(sizes):,.0f} to {max(sizes):,.0f}.")
    return "\n".join(rows)


def _strata(result: dict[str, Any]) -> str:
    if "strata" not in result:
        return ""
    names = [", ".join(value or "(blank)" for value in row["stratum"].values()) for row in result["strata"]]
    heading = ", ".join(result["by"])
    width = max(map(len, [heading, *names]))
    rows = [f"{heading:<{width}}{'Seen':>13}{'Estimate':>13}  Interval"]
    for name, row in zip(names, result["strata"], strict=True):
        if row["estimate"] is None:
            figures = f"{'none':>13}  {row['reason']}"
        else:
            figures = f"{row['estimate']:>13,.0f}  {_range(row)}" + (" (weak)" if row["weak"] else "")
        rows.append(f"{name:<{width}}{row['seen']:>13,.0f}{figures}")
    return "\n".join(rows)
