"""One thread deals work out to several, and gathers their results before it deals again."""
import pytest
from support.machine import BARE_WAIT, BARE_WAKE, CONDITION, SIGNAL, Lock, Machine
from support.reports import name_of, names, report, stalls
from support.stories import MS, POLL, SYSCALL

PIPE = f"main;{SYSCALL};pipe_read_[k]", f"{SYSCALL};pipe_write_[k]"


def rounds(*work_ms, slow="run", at_once=True, collector="boss", pause=0, called=None,
           are_threads=False):
    m, pending = Machine(), set()
    keys = " pid=700" if pause or are_threads else ""
    called = called or [f"shard-{n}" for n in range(len(work_ms))]
    wait, wake = (BARE_WAIT, BARE_WAKE) if pause else PIPE

    def shard(name, ms):
        while True:
            yield from m.block(wait)
            yield from getattr(m, slow if ms == max(work_ms) else "run")(ms)
            pending.remove(name)
            if not pending:
                m.wake(collector, wake)

    def collect():
        while True:
            yield from m.block(wait)
            yield from m.run(.1)
            m.wake("boss", wake)

    def deal():
        while True:
            yield from m.sleep(pause) if pause else ()
            for n in range(len(work_ms)):
                yield from m.run(.1)
                pending.add(called[n])
                m.wake(called[n], wake)
                if not at_once or n + 1 == len(work_ms):
                    yield from m.block(wait)
    for name, ms in zip(called, work_ms):
        m.start(name + keys, shard(name, ms))
    m.start("boss tid=700", deal())
    return m if collector == "boss" else m.start("results process=boss", collect())


@pytest.mark.parametrize("collector", ["boss", "results"])
def test_those_that_are_done_wait_for_the_last(tmp_path, collector):
    capture = rounds(20, 200, 20, collector=collector).play(2010).write(tmp_path)
    first = report(*capture)["diagnoses"][0]
    assert (first["kind"], name_of(first["culprit"])) == ("straggler", "shard-1")
    assert names(first["victims"]) == ["boss"]
    assert first["delay_ns"] == pytest.approx(10 * 200 * MS, rel=.01)


def test_workers_that_are_event_loops_and_each_report_to_the_dealer(tmp_path):
    m, poll, post = Machine(), f"main;{POLL}", f"{SYSCALL};eventfd_write_[k]"

    def shard(ms):
        yield from m.block(poll)
        yield from m.run(ms)
        m.wake("boss", post)

    def deal():
        for n in range(3):
            yield from m.run(.1)
            m.wake(f"shard-{n}", post)
        for _ in range(3):
            yield from m.block(poll)
            yield from m.run(.1)
    for n, ms in enumerate([10, 200, 20]):
        m.start(f"shard-{n} pid=700", m.repeat((shard, ms)))
    m.start("boss tid=700", m.repeat((deal,)))
    assert stalls(*m.play(2000).write(tmp_path)) == [("straggler", "shard-1")]


def test_two_workers_are_enough(tmp_path):
    assert stalls(*rounds(20, 200).play(2000).write(tmp_path)) == [("straggler", "shard-1")]


@pytest.mark.parametrize("first, are_threads, is_team", [
    ("zone-north", True, True), ("logger", True, False), ("zone-north", False, False)],
    ids=["threads", "another word", "unrelated processes"])
def test_workers_that_are_named_after_their_parts(tmp_path, first, are_threads, is_team):
    machine = rounds(20, 200, are_threads=are_threads, called=[first, "zone-south"])
    assert stalls(*machine.play(2000).write(tmp_path)) == [("straggler", "zone-south")] * is_team


@pytest.mark.parametrize("machine", [
    rounds(190, 200, 195), rounds(20, 200, 20, slow="sleep"), rounds(20, 200, 20, at_once=False),
    rounds(.5, 200, .5), rounds(2, 25, 2), rounds(20, 200, 199, 198)],
    ids=["even shares", "the last one sleeps", "one after another", "a herd", "brief",
         "most are slow"])
def test_what_only_looks_like_it(tmp_path, machine):
    assert stalls(*machine.play(2000).write(tmp_path)) == []


def test_even_rounds_over_unnamed_futexes_leave_no_doubt(tmp_path):
    assert report(*rounds(50, 51, 52, pause=90).play(3000).write(tmp_path))["outcome"] == "no-stall"


def test_the_last_ones_work_is_at_best_shared_among_the_cpus(tmp_path):
    """The machine has four: one for each thread, and one that idles."""
    gain = report(*rounds(20, 200).play(2010).write(tmp_path))["diagnoses"][0]["gain"]
    assert gain["is_bound"]
    assert gain["predicted_ns"] == pytest.approx(gain["elapsed_ns"] / 4, rel=.1)


def process_pool(*work_ms):
    """As Python's: one worker reads the jobs, and the others queue behind it on a semaphore."""
    m, jobs, pending = Machine(), [], []
    turn = Lock(m, None, wait=BARE_WAIT, post=BARE_WAKE)
    read, write = PIPE

    def take(mine):
        while not jobs:
            pending.append(m.current)
            yield from m.block(read)
        yield from m.run(.05)
        mine.append(jobs.pop())

    def work():
        while True:
            mine = []
            yield from turn.hold((take, mine))
            yield from m.run(mine[0])
            done.append(mine[0])
            m.wake("results", write)
            yield from m.run(.05)

    def collect():
        while True:
            yield from m.block(read)
            yield from m.run(.05)
            if len(done) == len(work_ms):
                m.wake("main", BARE_WAKE)

    def feed():
        yield from m.block(f"main;{CONDITION}")
        yield from m.run(.05)
        jobs.extend(work_ms)
        m.wake(pending.pop(), write)

    def call():
        done.clear()
        m.wake("tasks", SIGNAL)
        yield from m.block(BARE_WAIT)
    done = []
    for n in range(len(work_ms)):
        m.start(f"worker-{n}", work())
    m.start("main", m.repeat((m.sleep, 20), (m.run, .1), (call,)))
    return m.start("tasks process=main", m.repeat((feed,))).start("results process=main", collect())


def test_a_pool_of_processes_behind_helper_threads(tmp_path):
    assert report(*process_pool(50, 51).play(3000).write(tmp_path))["outcome"] == "no-stall"
    first = report(*process_pool(20, 400).play(3000).write(tmp_path))["diagnoses"][0]
    assert (first["kind"], names(first["victims"])) == ("straggler", ["main"])


def test_workers_that_have_their_parents_name(tmp_path):
    m = Machine()
    read, write = PIPE

    def wake(*threads):
        yield from m.run(.1)
        for name in threads:
            m.wake(name, write)

    def deal():
        m.start("etl-1", m.repeat((m.block, read), (m.run, 20)), "forks")
        m.start("etl-2", m.repeat((m.block, read), (m.run, 200), (wake, "etl-0")), "forks")
        yield from m.repeat((wake, "etl-1", "etl-2"), (m.block, read))
    assert stalls(*m.start("etl-0", deal()).play(2000).write(tmp_path)) == [("straggler", "etl-2")]
