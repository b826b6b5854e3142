"""A real PostgreSQL on loopback."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def postgres(tools, port, settings):
    programs = Path(tools.find("initdb")).resolve().parent
    account = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to be root
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "password").write_text(settings["POSTGRES_PASSWORD"])
        if account:
            shutil.chown(folder, "nobody")
        user = settings["POSTGRES_USER"]
        create = [
            programs / "initdb",
            "data",
            "--no-sync",
            "--auth=scram-sha-256",
            f"--username={user}",
            "--pwfile=password",
        ]
        subprocess.run(create, cwd=folder, check=True, capture_output=True, **account)
        database = [programs / "postgres", "--single", "-D", "data", "postgres"]
        subprocess.run(
            database, input=f"CREATE DATABASE {user}\n".encode(), cwd=folder, check=True, capture_output=True, **account
        )
        command = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", port, "-k", folder]
        with tools.started(command, folder / "log", cwd=folder, **account):
            tools.until(lambda: "ready to accept" in (folder / "log").read_text())
            yield
