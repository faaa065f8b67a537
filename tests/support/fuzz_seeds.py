"""Writes small captures in every form into a folder, with their symbols, as seeds for fuzzing."""
import sys
from pathlib import Path

from . import pprof, simpleperf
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


def write_seeds(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for capture in Capture(EVERY_EVENT), Capture(ONE_WAIT):
        for form in *FORMS.values(), {"killed": True}, {"raw_offcpu": True}:
            capture.write(folder, **form)
    (folder / "pprof").write_bytes(pprof.heap_profile())
    records = [simpleperf.kallsyms("ffffffc008000000 T f\n"), simpleperf.event_ids(0, 77)]
    records += [simpleperf.record(32772, records[0]), simpleperf.record(32773, b"")]
    for is_protobuf in False, True:
        (folder / f"simpleperf-{is_protobuf:d}").write_bytes(
            simpleperf.one_wait(records, is_protobuf=is_protobuf))


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
