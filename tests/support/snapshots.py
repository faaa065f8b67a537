"""Snapshots that are written by hand, beside a story."""
import json
from pathlib import Path

from .stories import MS, SLEEP, Story
from .synth import START_NS
from .tools import run

OTHER, FUTEX, READ, WRITE, FILE_LOCK, POLL, SEMAPHORE = 0, 1, 5, 6, 7, 8, 11
PIPE, SOCKET = 1, 2


def sleeper(pid, name, kernel="do_nanosleep", state="S", call=OTHER, files=(), **members):
    return {"pid": pid, "name": name, "is_recorded": True, "files": list(files), **members,
            "threads": [{"tid": pid, "name": name, "state": state, "call": call, "subject": 3,
                         "stack": 1}], "stacks": [{"kernel": kernel}]}


def socket(inode, peer, **members):
    return {"descriptor": 3, "kind": SOCKET, "inode": inode, "peer": peer, **members}


def report(folder, processes, *options, story=None, ms=2000, **members):
    """The snapshot is taken just before the end."""
    story = story or Story("ticker").sleep("ticker", 0, ms, SLEEP)
    arguments = story.write(folder)
    end = START_NS + ms * MS
    seen = {"seen_from": end - MS, "seen_until": end - MS}
    Path(f"{arguments[-1]}.snapshot").write_text(json.dumps({
        "format": "offcpu-tools snapshot", "version": 1, "launched": START_NS, "start": START_NS,
        "end": end, "processes": [{**seen, **each} for each in processes], **members}))
    return run("trace-report", "--format=json", *options, *arguments).json()
