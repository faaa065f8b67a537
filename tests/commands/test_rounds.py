"""One thread deals work out to several, and gathers their results before it deals again."""
import pytest
from support.machine import Machine
from support.reports import name_of, names, report, stalls
from support.stories import MS, SYSCALL

READ, WRITE = f"main;{SYSCALL};pipe_read_[k]", f"{SYSCALL};pipe_write_[k]"


def rounds(*work_ms, slow="run", at_once=True, collector="boss"):
    m, pending = Machine(), set()

    def shard(name, ms):
        while True:
            yield from m.block(READ)
            yield from getattr(m, slow if ms == max(work_ms) else "run")(ms)
            pending.remove(name)
            if not pending:
                m.wake(collector, WRITE)

    def collect():
        while True:
            yield from m.block(READ)
            yield from m.run(.1)
            m.wake("boss", WRITE)

    def deal():
        while True:
            for n in range(len(work_ms)):
                yield from m.run(.1)
                pending.add(f"shard-{n}")
                m.wake(f"shard-{n}", WRITE)
                if not at_once or n + 1 == len(work_ms):
                    yield from m.block(READ)
    for n, ms in enumerate(work_ms):
        m.start(f"shard-{n}", shard(f"shard-{n}", ms))
    return m.start("boss", deal()).start("results process=boss", collect())


@pytest.mark.parametrize("collector", ["boss", "results"])
def test_those_that_are_done_wait_for_the_last(tmp_path, collector):
    capture = rounds(20, 200, 20, collector=collector).play(2010).write(tmp_path)
    first = report(*capture)["diagnoses"][0]
    assert (first["kind"], name_of(first["culprit"])) == ("straggler", "shard-1")
    assert sorted(names(first["victims"])) == ["shard-0", "shard-2"]
    assert first["delay_ns"] == pytest.approx(10 * 2 * 180 * MS, rel=.01)


def test_two_workers_are_enough(tmp_path):
    assert stalls(*rounds(20, 200).play(2000).write(tmp_path)) == [("straggler", "shard-1")]


@pytest.mark.parametrize("machine", [
    rounds(190, 200, 195), rounds(20, 200, 20, slow="sleep"), rounds(20, 200, 20, at_once=False),
    rounds(.5, 200, .5), rounds(2, 25, 2)],
    ids=["even shares", "the last one sleeps", "one after another", "a herd", "brief"])
def test_what_only_looks_like_it(tmp_path, machine):
    assert stalls(*machine.play(2000).write(tmp_path)) == []
