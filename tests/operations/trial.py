"""Try an install on this system, as a user would: `python trial.py EMPTY_FOLDER`. `.ci/windows` runs it under Wine."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

COMMAND = [sys.executable, "-P", "-c", "from linkcount.cli.main import main; main()"]


def linkcount(*arguments, status=0):
    print("linkcount", *map(ascii, arguments), flush=True)
    result = subprocess.run([*COMMAND, *arguments], stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    assert result.returncode == status, ascii(result.stderr).replace("\\n", "\n")
    return result.stdout + result.stderr * bool(status)


def summary(run):
    return json.loads(Path(run, "summary.json").read_bytes())


def until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def others_can_read(path):
    if sys.platform != "win32":
        return bool(path.stat().st_mode & 0o077)
    import win32api
    import win32security as security

    rules = security.GetFileSecurity(str(path), security.DACL_SECURITY_INFORMATION).GetSecurityDescriptorDacl()
    admitted = {security.LookupAccountSid(None, rules.GetAce(at)[2])[0] for at in range(rules.GetAceCount())}
    return bool(admitted - {win32api.GetUserName(), "SYSTEM"})


def try_the_demo():
    assert "Usage" in linkcount("--help")
    linkcount("demo", "--out", "demo", "--records", "3000")
    assert json.loads(linkcount("evaluate", "demo", "demo/example/truth.csv", "--json"))["f1"] > 0.98
    with closing(sqlite3.connect("history/prefect.db")) as history:
        assert history.execute("SELECT state_type FROM flow_run").fetchall() == [("COMPLETED",)]
        assert history.execute("SELECT DISTINCT state_type FROM task_run").fetchall() == [("COMPLETED",)]


def try_a_run_and_what_follows_it():
    lists = [os.path.join("demo", "example", f"{name}.csv") for name in ("census", "health", "tax")]
    out = os.path.abspath("Bogotá [2027]")
    linkcount("run", *lists, "--out", out, "--no-prefect")
    assert abs(summary(out)["entities"] - summary("demo")["entities"]) < 20
    linkcount("run", os.path.join(out, "study.toml"), "--out", out, "--previous", out, "--no-prefect")
    assert summary(out)["changes"]["retired"] == 0
    linkcount("estimate", out)
    linkcount("export", out)
    linkcount("export", out, "--format", "xlsx")
    linkcount("review", out, "--export", "sheet.csv")
    sheet = Path("sheet.csv").read_text("utf-8-sig")
    Path("sheet.csv").write_text(sheet.replace("\n,", "\nsame,", 1), "utf-8")
    linkcount("review", out, "--import", "sheet.csv")
    assert Path(out, "decisions.csv").exists()
    private = [Path(out), *Path(out).rglob("*"), Path("sheet.csv"), Path("history")]
    assert [path for path in private if others_can_read(path)] == []
    assert others_can_read(Path("public.txt"))  # which shows that the check can fail


def try_a_second_run_and_a_kill():
    import psutil

    arguments = ["run", "demo/example/study.toml", "--out", "killed", "--no-prefect"]
    with subprocess.Popen([*COMMAND, *arguments], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as first:
        try:
            until(lambda: list(Path("killed/stages").glob("block-*")))
            psutil.Process(first.pid).suspend()
            assert "Another run is writing" in linkcount(*arguments, status=2)
        finally:
            first.kill()
    until(lambda: all(Path(stage, "finished.json").exists() for stage in Path("killed/stages").glob("*-*")))
    linkcount(*arguments)
    assert "pilot" in summary("killed")["reused"]
    assert summary("killed")["entities"] == summary("demo")["entities"]


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    os.environ["PREFECT_HOME"] = os.path.abspath("history")
    try_the_demo()
    Path("public.txt").touch()
    try_a_run_and_what_follows_it()
    try_a_second_run_and_a_kill()
    print("The trial passed.")
