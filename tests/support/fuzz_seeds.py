"""Writes small captures in every form into a folder, with their symbols, as seeds for fuzzing."""
import sys
from pathlib import Path

from . import pprof, simpleperf, trace_dat
from .synth import FORMS, Capture

EVERY_EVENT = """
    0 sw app S>idle [main;nap;schedule_[k]] di=mutex
    300 idle wakes app, hard irq [hrtimer_wakeup_[k]] / 305 sched_wakeup app / 320 sw idle R>app
    330 app sample [main;work] / 335 app futex wait mutex [main] / 336 app futex_exit -11
    340 app spawns worker / 341 app sched_wakeup_new worker
    350 app lock_begin lock / 351 app lock_end lock
    360 app block_issue 80 / 370 app block_complete 80 / 375 app timer 900 / 380 app execs tool
    385 lost 3 / 390 app switch_out S cookie=1 / 391 app switch_in / 392 app deferred 1 [main]
    393 app offcpu 5 [main] / 395 app exits / 400 sw app X>idle
"""
ONE_WAIT = "0 sw app S>idle [main;nap] / 300 idle wakes app / 320 sw idle R>app"
LOGS = [
    "2026-12-25 11:04:04.184 CET [7] a@b LOG:  duration: 1.2 ms  statement: select\n\t1\n",
    '[2026-12-25T11:04:04.173Z] "GET / HTTP/1.1" 200 - 0 512 11 1 "-" "curl"\n',
    '[{"pid": 7, "ts": 1798196644184, "req": {"url": "/"}, "took_ms": 1.5}, {"t": 1, "d": 2}]\n',
    '2026-12-25 11:04:04,184 +01 tid=7, path="/a \\"" took=1m2.5s\n',
    "7 [1798196644.184] 11ms /a\n"]


def write_seeds(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for capture in Capture(EVERY_EVENT), Capture(ONE_WAIT):
        for form in *FORMS.values(), {"killed": True}, {"raw_offcpu": True}:
            capture.write(folder, **form)
    for number, line in enumerate(LOGS):
        (folder / f"log-{number}").write_text(line * 4)
    (folder / "trace.dat").write_bytes(trace_dat.sleeps("modern", "S", "D"))
    (folder / "pprof").write_bytes(pprof.heap_profile())
    records = [simpleperf.kallsyms("ffffffc008000000 T f\n"), simpleperf.event_ids(0, 77)]
    records += [simpleperf.record(32772, records[0]), simpleperf.record(32773, b"")]
    for is_protobuf in False, True:
        (folder / f"simpleperf-{is_protobuf:d}").write_bytes(
            simpleperf.one_wait(records, is_protobuf=is_protobuf))


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
