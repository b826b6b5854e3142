"""Faults and observers for the processes that the tests start. Each is switched on by naming a file.

- KILL_ONCE: the first process that writes a file of the compare stage removes the file and dies by SIGKILL.
- STALL_WHILE: while the file exists, each write of the compare stage adds a line to it and takes three seconds.
- LOG_SOCKETS: every address that is looked up, bound or contacted is added to the file.
"""

import os
import signal
import sys
import time


def watch(event, arguments):
    if event == "os.rename" and "/compare-" in str(arguments[1]):  # the draft is whole, and not yet in place
        if os.path.exists(fuse := os.environ.get("KILL_ONCE", "")):
            try:
                os.remove(fuse)
            except FileNotFoundError:
                return
            os.kill(os.getpid(), signal.SIGKILL)
        if os.path.exists(brake := os.environ.get("STALL_WHILE", "")):
            note(brake, "write")
            time.sleep(3)
    elif log := event.startswith("socket.") and os.environ.get("LOG_SOCKETS"):
        if event in ("socket.connect", "socket.bind", "socket.sendto") and isinstance(arguments[1], tuple):
            note(log, f"{event} {arguments[1][0]}")
        elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
            note(log, f"{event} {arguments[0]}")


def note(path, line):
    with open(path, "a") as file:
        print(line, file=file)


sys.addaudithook(watch)
