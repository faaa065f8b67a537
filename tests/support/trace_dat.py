"""Writes version 6 of trace-cmd's trace.dat, for one CPU, after trace-cmd.dat.v6(5)."""
import struct
from types import SimpleNamespace

from .synth.form import Form
from .synth.tracepoints import ENCODINGS, payload, tracing_data

PAGE, UNAME_OPTION = 4096, 5


def switch(prev, state, following, form):
    event = SimpleNamespace(kind="sched_switch", flags=0, task=SimpleNamespace(global_tid=prev))
    data = payload(event, {"prev_comm": f"t{prev}", "prev_pid": prev, "prev_prio": 120,
                           "prev_state": state, "next_comm": f"t{following}",
                           "next_pid": following, "next_prio": 120}, form)
    return struct.pack("<I", 10**6 << 5 | len(data) // 4) + data


def sleeps(encoding, *states):
    """A switch each millisecond: threads 1, 2, ... leave in these states, and then 1 runs again."""
    form, tids = Form(states=encoding), range(1, len(states) + 1)
    events = b"".join(switch(tid, state, tid % len(states) + 1, form)
                      for tid, state in zip(tids, states))
    uname = f"Linux host {ENCODINGS[encoding].release} x86_64\0".encode()
    head = b"".join([
        tracing_data(["sched_switch"], form).replace(b"0.6\0", b"6\0", 1), struct.pack("<I", 1),
        b"options  \0", struct.pack("<HI", UNAME_OPTION, len(uname)), uname, b"\0\0",
        b"flyrecord\0", struct.pack("<QQ", PAGE, PAGE)])
    page = struct.pack("<QQ", 100 * 10**9, len(events)) + events
    return head.ljust(PAGE, b"\0") + page.ljust(PAGE, b"\0")
