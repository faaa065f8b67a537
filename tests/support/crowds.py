"""Captures that are too much for a small HTML report."""
from .synth import Capture

TURNS = 4000
LONG_WAIT_US = 5000


def dense_capture(stacks=20):
    """a and b hand a CPU back and forth, in `stacks` ways; halfway, both wait for LONG_WAIT_US.

    Meanwhile `quiet` naps ten times, for 7 µs each.
    """
    capture, now = Capture("0 cpu0 sw idle R>a / 0 cpu1 sw idle R>quiet"), 0
    for turn in range(TURNS):
        own, other = "ab"[turn % 2], "ba"[turn % 2]
        stack = f"[main;outer{turn // 2 % stacks % 7};inner{turn // 2 % stacks};pipe_read_[k]]"
        now += 10 + turn % 7
        if turn % (TURNS // 10) == 0:
            capture.add(f"{now - 9} cpu1 sw quiet S>idle [main;nap] / {now - 2} cpu1 idle wakes "
                        f"quiet / {now - 1} cpu1 sw idle R>quiet")
        if turn == TURNS // 2:
            capture.add(f"{now} cpu0 sw {own} S>idle [main;long_wait]")
            now, own = now + LONG_WAIT_US, "idle"
        capture.add(f"{now} cpu0 {own} wakes {other} / {now + 1} cpu0 sw {own} S>{other} {stack}"
                    .replace("idle S>", "idle R>"))
    return capture
