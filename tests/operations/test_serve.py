"""`linkcount serve` with nothing else set up, and its UI in a real browser."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest

from linkcount.api.serve import serve
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.runner.stages import STAGES

NEVER = "0 0 29 2 *"


@contextmanager
def serving(tools, study, folder, cron, **faults):
    log = folder / "log"
    log.write_text("")
    command = ["linkcount", "serve", study, "--out", folder / "runs", "--cron", cron, "--port=0", "--name=nightly"]
    env = {"PREFECT_HOME": str(folder / "home")} | tools.rigged(**faults)
    with tools.started([*command, "--timezone=America/Bogota"], log, env) as process:
        tools.until(lambda: "Serving" in log.read_text() or process.poll())
        url = re.search(r"Prefect UI: (\S+)", log.read_text())[1]
        yield process, tools.Api(url, (folder / "home/login").read_text().strip())


def finished(folder):
    return sorted(path.parent for path in folder.glob("runs/2*/summary.json"))


@pytest.fixture(scope="module")
def minutely(tools, study, undisturbed, tmp_path_factory):
    """A schedule that ticks in the background while the other tests run."""
    folder = tmp_path_factory.mktemp("minutely")
    with serving(tools, study, folder, "* * * * *", LOG_SOCKETS=folder / "sockets") as (process, api):
        yield folder, process, api


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"cron": "nightly"}, "five fields"), ({"timezone": "Bogota"}, "--timezone"), ({"keep": 0}, "--keep")],
)
def test_a_bad_schedule_is_refused_at_once(study, tmp_path, settings, words):
    with pytest.raises(InputError, match=words):
        serve(study, tmp_path, **{"cron": NEVER} | settings)


@pytest.mark.slow
def test_requests_that_write_at_once_are_all_answered(minutely):
    *_, api = minutely
    deployment = api.call("deployments/name/linkcount/nightly", "GET")["id"]
    far_off = {"type": "SCHEDULED", "state_details": {"scheduled_time": "2999-01-01T00:00:00Z"}}
    with ThreadPoolExecutor(8) as pool:
        runs = pool.map(lambda _: api.call(f"deployments/{deployment}/create_flow_run", state=far_off), range(40))
        assert len({run["id"] for run in runs}) == 40


@pytest.mark.slow
def test_a_schedule_outlives_an_overlap_a_power_cut_and_bad_input(minutely, own_study, undisturbed, tmp_path, tools):
    brake = tmp_path / "brake"
    brake.touch()
    with serving(tools, own_study, tmp_path, NEVER, STALL_WHILE=brake) as (process, api):
        stale, overlapping = api.trigger("nightly"), api.trigger("nightly")
        tools.until(brake.read_text)

        def once_both_are_taken_up():
            states = {run: api.call(f"flow_runs/{run}", "GET")["state_type"] for run in (stale, overlapping)}
            return None if {"SCHEDULED", "PENDING"} & set(states.values()) else states

        states = tools.until(once_both_are_taken_up, pause=0.3)
        assert sorted(states.values()) == ["CANCELLED", "RUNNING"]
        stale = max(states, key=states.get)
        tools.cut_power(process)
    assert tools.temporary_files(tmp_path / "runs") != []
    assert not (tmp_path / "runs/latest.json").exists()

    with serving(tools, own_study, tmp_path, NEVER) as (process, api):
        assert api.ending(stale)["type"] == "CRASHED"
        assert tools.temporary_files(tmp_path / "runs") == []
        assert api.ending(api.trigger("nightly"))["type"] == "COMPLETED"
        [good] = finished(tmp_path)
        assert "block" in tools.summary(good)["reused"]
        assert tools.entities(tmp_path / "runs/latest") == tools.entities(undisturbed)
        assert f"such as the latest, {good}" in tools.linkcount("estimate", tmp_path / "runs", status=2).stderr

        next(own_study.parent.glob("[!t]*.csv")).unlink()
        failure = api.ending(api.trigger("nightly"))
        assert (failure["type"], "no such file" in failure["message"]) == ("FAILED", True)
        assert json.loads((tmp_path / "runs/latest.json").read_text()) == {"run": good.name}

        children = psutil.Process(process.pid).children(recursive=True)
        process.terminate()
        process.wait(30)
        assert [child for child in children if child.is_running()] == []


@pytest.mark.slow
def test_every_minute_gives_a_finished_run_that_the_ui_shows(minutely, tools):
    from playwright.sync_api import expect, sync_playwright

    folder, _, api = minutely
    completed = {"state": {"type": {"any_": ["COMPLETED"]}}}
    runs = tools.until(lambda: api.call("flow_runs/filter", flow_runs=completed, sort="START_TIME_ASC"), pause=1)
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=tools.find("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(api.url)
        page.locator("input[type=password]").fill(api.login)
        page.keyboard.press("Enter")
        expect(page.locator("input[type=password]")).to_have_count(0)
        page.goto(f"{api.url}/v2/runs/flow-run/{runs[0]['id']}?tab=TaskRuns")
        for name in STAGES:
            expect(page.get_by_role("link", name=name, exact=True).first).to_be_visible()
        page.goto(f"{api.url}/v2/artifacts/key/population-estimate")
        page.locator("a[href*='/artifacts/artifact/']").first.click()
        page.wait_for_function("document.querySelector('img[alt=estimate]')?.naturalWidth > 0")
        expect(page.get_by_role("cell", name="Everyone")).to_be_visible()
        page.goto(f"{api.url}/v2/deployments/deployment/{runs[0]['deployment_id']}")
        expect(page.get_by_role("button", name="Run", exact=True)).to_be_visible()  # as `serve` says
        browser.close()
    assert [url for url in requested if not url.startswith((api.url, "data:", "blob:"))] == []

    first, second = tools.until(lambda: finished(folder)[1:] and finished(folder)[:2], pause=1)
    assert tools.summary(second)["reused"] == list(STAGES)[: list(STAGES).index("identify")]
    assert tools.entities(second) == tools.entities(first)
    tools.until(lambda: os.readlink(folder / "runs/latest") >= second.name)
    contacted = {line.split()[1] for line in (folder / "sockets").read_text().splitlines()}
    assert contacted <= {"127.0.0.1", "::1", "localhost"}
    assert api.login not in (folder / "log").read_text()
