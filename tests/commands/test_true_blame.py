"""Random programs whose true blame is known. Every report must agree with it."""
import bisect
import collections
import random

import pytest
from support.machine import Lock, Machine, Pipe, Server
from support.stories import MS
from support.synth import START_NS
from support.tools import run
from test_html_report import data_of

LENGTH_MS, CLIENTS = 1500, ["ann", "bob", "cy", "dee"]


def random_program(rng):
    m = Machine()
    lock, pipe = Lock(m), Pipe(m)
    servers = [Server(m) for _ in range(rng.randint(1, 2))]

    def ms(most):
        return round(rng.uniform(1.5, most), 3)

    def step():
        return rng.choice([(m.run, ms(8)), (m.sleep, ms(12)), (m.disk, ms(scale)),
                           (m.preempted, ms(scale), "hog")])

    def job():
        steps = [(m.run, ms(3)), step()]
        steps += [(lock.hold, (m.run, ms(4)))] * (rng.random() < .6)
        steps += [(pipe.write,)] * (rng.random() < .4)
        return [*steps, (m.run, ms(2))]

    def client():
        while True:
            yield from m.sleep(ms(think))
            yield from m.run(.01)  # a thread that never runs cannot have logged a request
            yield from rng.choice(servers).call(*job())

    def refresher():
        while True:
            yield from m.sleep(ms(60))
            yield from lock.hold((m.run, ms(3)), rng.choice([(m.sleep, ms(40)), (m.disk, ms(40))]))

    def shipper():
        while True:
            yield from pipe.read()
            yield from m.sleep(ms(drain))
    scale, think, drain = rng.choice([5, 40]), rng.choice([10, 150]), rng.choice([3, 120])
    for server, name in zip(servers, ["api", "db process=api"]):
        m.start(name, server.work())
    m.start("refresher process=api", refresher()).start("shipper", shipper())
    m.story.threads.append("thread hog")
    for name in CLIENTS:
        m.start(name, client())
    return m, servers, lock


def true_kind(m, thread, time, contention=None):
    """What a thread's time is lost to at one moment: the innermost stall, or else a dependency."""
    doings = m.doings[thread]
    _, what, *rest = doings[bisect.bisect_right(doings, time, key=lambda doing: doing[0]) - 1]
    if what in ("disk", "cpu-contention"):
        return what
    if what == "reply":
        call = rest[0]
        return true_kind(m, call["worker"], time, "queue" if time < call["taken"] else contention)
    if what == "lock":
        holders = rest[0].holders
        return true_kind(m, holders[bisect.bisect_right(holders, (time,)) - 1][1], time, "lock")
    return "backpressure" if what == "room" else contention or "dependency"


def true_blame(m, call):
    times = sorted({call["start"], call["end"]} | {
        doing[0] for doings in m.doings.values() for doing in doings
        if call["start"] < doing[0] < call["end"]})
    blame = collections.Counter()
    for start, end in zip(times, times[1:]):
        blame[true_kind(m, call["client"], (start + end) / 2)] += round((end - start) * MS)
    return blame


@pytest.mark.parametrize("seed", range(12))
def test_every_report_agrees_with_the_truth(tmp_path, seed):
    m, servers, lock = random_program(random.Random(seed))
    capture = m.play(LENGTH_MS + 1000).write(tmp_path, monotonic=True)
    window = ["--time", f"+0,+{LENGTH_MS / 1000}"]
    calls = [call for server in servers for call in server.calls if call["start"] < LENGTH_MS]
    truth = {client: collections.Counter() for client in CLIENTS}
    for call in calls:
        truth[call["client"]] += true_blame(m, {**call, "end": min(call["end"], LENGTH_MS)})
    total = sum(truth.values(), collections.Counter())

    report = run("trace-report", "--format=json", *window, *capture).json()
    listed = collections.Counter()
    for diagnosis in report["diagnoses"]:
        for victim in diagnosis["victims"]:
            if diagnosis["is_stall"] and victim["comm"] in CLIENTS:
                kind = diagnosis["kind"].replace("pinned", "cpu-contention")
                listed[victim["comm"], kind] += victim["delay_ns"]
            assert victim["comm"] not in ("api", "db")
    assert listed == {key: truth[key[0]][key[1]] for key in listed}
    for client, losses in truth.items():
        for kind, ns in losses.items():
            if kind not in ("dependency", "queue") and ns > max(losses.total() / 2, 300 * MS):
                assert (client, kind) in listed

    page = data_of(run("trace-report", "--format=html", *window, *capture), "report")
    assert [(topic["kind"], topic["ns"]) for topic in page["topics"]] == [
        (diagnosis["kind"], diagnosis["delay_ns"]) for diagnosis in report["diagnoses"]]

    tids = {row["comm"]: row["tid"] for row in run("thread-states", "--format=tsv", *capture).tsv()}
    log = "".join(f"{tids[call['client']]} " + " ".join(
        f"{(START_NS + round(call[end] * MS)) / 1e9:.9f}" for end in ("start", "end")) + "\n"
        for call in calls)
    slow = run("request-report", "--format=json", "--requests=-", f"--slowest={len(calls)}",
               *capture, stdin=log).json()["slow"]
    by_start = {(call["client"], START_NS + round(call["start"] * MS)): call for call in calls}
    assert len(slow) == len(calls)
    for request in slow:
        found = collections.Counter()
        for cause in request["causes"]:
            found[cause["kind"].replace("pinned", "cpu-contention")] += cause["delay_ns"]
        assert found == true_blame(m, by_start[request["comm"], request["start_ns"]])

    paths = run("critical-path", "--format=folded", "--comm", "|".join(CLIENTS), *window,
                *capture).folded()
    for state, kind in ("[blocked:disk]", "disk"), ("[runnable:preempted]", "cpu-contention"):
        assert sum(us for path, us in paths.items() if path.endswith(state)) * 1000 == total[kind]

    waits = [(doing[0], after[0]) for doings in m.doings.values()
             for doing, after in zip(doings, doings[1:]) if doing[1] == "lock"]
    locks = run("lock-report", "--format=json", *window, *capture).json()["locks"]
    assert sum(each["wait_ns"] for each in locks) == sum(
        round((min(end, LENGTH_MS) - start) * MS) for start, end in waits if start < LENGTH_MS)
