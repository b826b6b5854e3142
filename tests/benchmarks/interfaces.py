"""Time everything that users call, on a small input and on one ten times larger.

    python tests/benchmarks/interfaces.py ../shared [--only WORD...] [--records N]

A command is timed whole, start-up included. A function is timed in this process, after a first call on a tiny input.
Growth is the large input's time over the small one's: above 10, time grows faster than the job.
"""

import argparse
import io
import re
import secrets
import sys
import tempfile
import time
from contextlib import redirect_stderr
from pathlib import Path

import httpx
from interface_inputs import FORMATS, SHAPES, Inputs
from measure import LINKCOUNT, chosen, heading, measure, row, running

from linkcount.api.demo import demo
from linkcount.api.estimate import estimate
from linkcount.api.export import export
from linkcount.api.init import init
from linkcount.api.result import Result
from linkcount.api.run import run
from linkcount.api.simulate import simulate
from linkcount.limits import names
from linkcount.pipeline.results.evaluate.scores import evaluate
from linkcount.pipeline.results.review.explain import explain
from linkcount.pipeline.results.review.session import Review

MODELS = ["average", "Mt", "Mth-chao", "Mb", "bic", "sparse", "graphical", "latent-class"]
NAMES = ["first_name", "last_name"]
PAIR = ["census", "1", "health", "1"]

COMMANDS = {
    "run": lambda i: ["run", i.study, "--out", i.fresh()],
    "run --no-prefect": lambda i: ["run", i.study, "--out", i.fresh(), "--no-prefect"],
    "init": lambda i: ["init", *i.files("csv")],
    "demo --no-prefect": lambda i: ["demo", "--out", i.fresh(), "--records", i.records, "--no-prefect"],
    "evaluate": lambda i: ["evaluate", i.finished, i.truth],
    "review --export": lambda i: ["review", i.finished, "--export", i.fresh(".xlsx")],
    "review --import": lambda i: ["review", i.copy_of_run(), "--import", i.decisions()],
    "explain": lambda i: ["explain", i.finished, *PAIR],
    "estimate RUN": lambda i: ["estimate", i.finished],
    "export": lambda i: ["export", i.finished, "--out", i.fresh()],
    "limits names": lambda i: ["limits", "names", i.files("csv")[0], "--fields", *NAMES],
    "limits population": lambda i: ["limits", "population", 10_000 * i.records],
    "simulate names": lambda i: ["simulate", "names", "--out", i.fresh(), "--replicates", 5 * i.records],
    "simulate assignment": lambda i: ["simulate", "assignment", "--out", i.fresh(), "--entities", i.records // 10],
    "simulate gibbs": lambda i: ["simulate", "gibbs", "--out", i.fresh(), "--entities", i.records // 200],
    "simulate population": lambda i: ["simulate", "population", "--out", i.fresh(), "--entities", i.records // 4],
}
FORMULAS = [
    "derangements 1000",
    "gaussian --separation 1 --sigma 0.3",
    "dimensions --entities 1000000 --sigma 0.01",
    "bayes --values 0 1 --sigma 0.3 --tau 1",
    "likelihood --values 0 0.1 1 --labels 0 0 1 --sigma 0.3 --tau 1",
]
POOL = {"job_configuration": {"env": "{{ env }}"}, "variables": {"properties": {"env": {"type": "object"}}}}
NEVER = ["--cron", "0 0 29 2 *"]


def run_here(study, out):
    return run(study, out, prefect=False)


# Each gives a function and its arguments, so that making the input is not timed.
FUNCTIONS = {
    "run()": lambda i: (run_here, i.study, i.fresh()),
    "init()": lambda i: (init, i.files("csv")),
    "demo()": lambda i: (lambda: demo(i.fresh(), records=i.records, prefect=False),),
    "evaluate()": lambda i: (evaluate, i.finished, i.truth),
    "Review().export()": lambda i: (lambda folder: Review(folder).export(i.fresh(".xlsx"), 100), i.finished),
    "explain()": lambda i: (explain, i.finished, *PAIR),
    "estimate(run)": lambda i: (estimate, i.finished),
    "export(), csv": lambda i: (export, i.finished, i.fresh()),
    "export(), xlsx": lambda i: (lambda folder: export(folder, i.fresh(), file_format="xlsx"), i.finished),
    "Result().merged()": lambda i: (lambda folder: Result(folder).merged(), i.finished),
    "report, in a run": lambda i: (i.report, i.finished),
    "limits.names()": lambda i: (names, i.files("csv")[0], NAMES),
    "simulate()": lambda i: (lambda: simulate("assignment", i.fresh(), entities=i.records // 10),),
    **{f"run(), bare {form}": lambda i, form=form: (run_here, i.files(form), i.fresh()) for form in FORMATS},
    "run(), bare frames": lambda i: (run_here, i.frames, i.fresh()),
    **{f"run(), {shape}": lambda i, shape=shape: (run_here, i.shaped(shape), i.fresh()) for shape in SHAPES},
    **{f"estimate(), {model}": lambda i, model=model: (estimate, i.table(4), model) for model in MODELS},
    "estimate(), chapman": lambda i: (estimate, i.table(2), "chapman"),
    "estimate(), 10 lists": lambda i: (estimate, i.table(10)),
    "estimate(), 100 and 1,000 strata": lambda i: (estimate, i.table(3, i.strata), None, "district"),
}


def time_function(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def quickest(*command):
    return min(measure(*command).seconds for _ in range(3))


def against_import(arguments, most):
    ours, peer = quickest(LINKCOUNT, *arguments), quickest(sys.executable, "-c", "import scipy.stats")
    return f"{ours:.2f} s: {ours / peer:.2f} times `import scipy.stats`", f"{most} times"


def compiling(inputs):
    first, second = (
        measure(LINKCOUNT, *COMMANDS["run --no-prefect"](inputs), NUMBA_CACHE_DIR=str(inputs.folder / "compiled"))
        for _ in range(2)
    )
    says = "says" if "Compiling" in first.err else "does not say"
    return f"adds {first.seconds - second.seconds:.1f} s, and {says} that it compiles", "30 s"


def formulas():
    seconds = [measure(LINKCOUNT, "limits", *words.split()).seconds for words in FORMULAS]
    return f"{min(seconds):.2f} to {max(seconds):.2f} s", ""


def whole(*arguments):
    return f"{measure(LINKCOUNT, *arguments).seconds:.1f} s", ""


def first_history(inputs):
    first, second = (
        measure(LINKCOUNT, *COMMANDS["run"](inputs), PREFECT_HOME=str(inputs.folder / "history")) for _ in range(2)
    )
    return f"adds {first.seconds - second.seconds:.1f} s", ""


def until_usable(*arguments, until):
    """The second start counts, since the first unpacks the UI."""
    for _ in range(2):
        with running(LINKCOUNT, *arguments, "--port=0", until=until) as (seconds, printed):
            started = time.perf_counter()
            httpx.get(re.search(r"http\S+", printed)[0], trust_env=False).raise_for_status()
            seconds += time.perf_counter() - started
    return f"{seconds:.1f} s", ""


def deploying(inputs):
    login = ("bench", secrets.token_hex())
    with running(LINKCOUNT, "ui", "--port=0", until="Log in", PREFECT_SERVER_API_AUTH_STRING=":".join(login)) as (
        _,
        printed,
    ):
        api = re.search(r"http\S+", printed)[0] + "/api"
        pool = {"name": "pool", "type": "process", "base_job_template": POOL}
        httpx.post(f"{api}/work_pools/", json=pool, auth=login, trust_env=False).raise_for_status()
        arguments = ["deploy", inputs.study, "--out", inputs.fresh(), *NEVER, "--pool", "pool"]
        took = measure(LINKCOUNT, *arguments, PREFECT_API_URL=api, PREFECT_API_AUTH_STRING=":".join(login))
    return f"{took.seconds:.1f} s", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path, help="the folder that holds tools/ and data/")
    parser.add_argument("--records", type=int, default=2000, help="in the small input")
    parser.add_argument("--seed", type=int, default=101, help="of the generated inputs")
    parser.add_argument("--only", nargs="+", default=[], metavar="WORD", help="the rows whose name holds one of these")
    options = parser.parse_args()
    kosovo = options.shared / "data/capture_tables/tables/kosovo.csv"
    with tempfile.TemporaryDirectory() as scratch, redirect_stderr(io.StringIO()):
        tiny, *sizes = (
            Inputs(Path(scratch, name), records, strata, options.seed)
            for name, records, strata in [
                ("tiny", 100, 2),
                ("small", options.records, 100),
                ("large", 10 * options.records, 1000),
            ]
        )
        commands = {f"linkcount {name}": arguments for name, arguments in COMMANDS.items()}
        targets = {
            "linkcount --help": lambda: against_import(["--help"], 0.5),
            "linkcount estimate, Kosovo": lambda: against_import(["estimate", kosovo], 3),
            "first run, which compiles": lambda: compiling(tiny),
            "first flow run, which makes the history": lambda: first_history(tiny),
            "linkcount ui, until its page is served": lambda: until_usable("ui", until="Log in"),
            "linkcount serve, until it is scheduled": lambda: until_usable(
                "serve", tiny.study, "--out", tiny.fresh(), *NEVER, until="Serving"
            ),
            "linkcount deploy": lambda: deploying(tiny),
            "linkcount limits, its five formulas": formulas,
            "linkcount simulate winkler, set C": lambda: whole(
                "simulate", "winkler", "--sets=C", "--out", tiny.fresh()
            ),
        }
        wanted = chosen([*commands, *FUNCTIONS, *targets], options.only)
        measure(LINKCOUNT, *COMMANDS["run" if "linkcount run" in wanted else "run --no-prefect"](tiny))
        if set(wanted) - set(targets):
            heading("Call", *(f"{inputs.records:,} records" for inputs in sizes), "Growth", "Peak memory")
        for name in (name for name in wanted if name not in targets):
            if name in commands:
                runs = [measure(LINKCOUNT, *commands[name](inputs)) for inputs in sizes]
                small, large = (one.seconds for one in runs)
                memory = " and ".join(f"{one.peak / 1e6:.0f}" for one in runs) + " MB"
            else:
                _, small, large = (time_function(*FUNCTIONS[name](inputs)) for inputs in (tiny, *sizes))
                memory = ""
            row(name, f"{small:.2f} s", f"{large:.2f} s", f"{large / small:.1f}", memory)
        if set(wanted) & set(targets):
            heading("Call", "Measured", "Target")
        for name in (name for name in wanted if name in targets):
            row(name, *targets[name]())


if __name__ == "__main__":
    main()
