"""A prediction must agree with a simulation of the changed program."""
import heapq
import random

import pytest
from support.machine import CONDITION, SIGNAL, WAIT, Lock, Machine, Pipe, Server
from support.stories import MS, RECEIVE, SLEEP, SYSCALL, Story
from support.tools import run
from test_html_report import data_of


class Program(Machine):
    """With `factor`, the function `hot` is so much faster. Without `has_disk`, reads are free."""

    def __init__(self, shape, seed=0, factor=1, has_disk=True):
        super().__init__()
        self.rng, self.factor, self.has_disk = random.Random(seed), factor, has_disk
        self.alive, self.end = set(), 0
        shape(self)
        while self.alive:
            self.now, _, self.current = heapq.heappop(self.due)
            next(self.programs[self.current], None)

    def hot(self, ms):
        yield from self.run(ms / self.factor, "main;hot", 4)

    def cold(self, ms):
        yield from self.run(ms, "main;cold", 4)

    def doze(self, ms):
        yield from self.sleep(ms / self.factor, f"main;hot;{SLEEP}")

    def load(self, ms):
        if self.has_disk:
            yield from self.disk(ms)

    def steps(self, count, most=30):
        return [(self.rng.choice([self.hot, self.cold, self.doze, self.load]),
                 self.rng.randint(4, most) + self.rng.randint(1, 99) / 100) for _ in range(count)]

    def do(self, steps):
        for function, *arguments in steps:
            yield from function(*arguments)

    def job(self, thread, steps, parent=None):
        def program():
            yield from self.do([(self.cold, .01), *steps, (self.cold, .01)])
            self.alive.remove(name)
            self.end = self.now
            self.exit(parent)
        name = thread.split()[0]
        self.alive.add(name)
        self.start(thread, program(), parent and "forks")

    def side_by_side(self, jobs):
        for name, steps in jobs.items():
            self.job(name, steps, self.current)
            yield from self.cold(.01)
        while self.alive & set(jobs):
            yield from self.block(f"main;{WAIT}")
            yield from self.cold(.01)


def build(p):
    p.job("app", [(p.side_by_side, {f"cc{stage}{n}": p.steps(6)
                                    for n in range(p.rng.randint(1, 4))})
                  for stage in range(3)] + [(p.hot, 5), (p.load, 150)])


def pipeline(p):
    pipe = Pipe(p)
    writer = [each for step in p.steps(30) for each in (step, (p.cold, 1), (pipe.write,))]
    reader = [each for _ in range(30) for each in ((pipe.read,), (p.cold, 12))]
    p.job("app", [(p.side_by_side, {"cat": writer, "zip": reader}), (p.hot, 5), (p.load, 150)])


def ranks(p, work=None):
    names, arrived = [f"app-{n}" for n in range(3)], []

    def barrier():
        arrived.append(p.current)
        if len(arrived) < len(names):
            yield from p.block(f"main;pthread_barrier_wait;{CONDITION}")
        else:
            while arrived:
                p.wake(arrived.pop(), f"pthread_barrier_wait;{SIGNAL}")
    for n, name in enumerate(names):
        p.job(name + (" process=app-0" if n else ""),
              [each for _ in range(10) for each in (*(work(n) if work else p.steps(3)),
                                                    (p.cold, .5), (barrier,))])


def clients(p):
    for n in range(2):
        server = Server(p)
        p.start(f"db{n}", server.work())
        p.job(f"app-{n}", [each for _ in range(15) for each in (
            (p.cold, 2), (server.call, (p.cold, 2), *p.steps(2), (p.cold, 1)))])


def what_if(tmp_path, program, *options, **checks):
    return run("what-if", *options, *program.story.write(tmp_path), **checks)


def forecast(tmp_path, program, *options):
    return what_if(tmp_path, program, "--format=json", *options).json()


def predicted(tmp_path, program, *options):
    return forecast(tmp_path, program, *options)["predictions"][0]


def report(tmp_path, program):
    return run("trace-report", "--format=json", *program.story.write(tmp_path)).json()


def about(ms, share=.03):
    return pytest.approx(ms * MS, rel=share)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("shape", [build, pipeline, ranks, clients])
def test_random_programs(tmp_path, shape, seed):
    before, factor = Program(shape, seed), [2, 5, .5][seed % 3]
    result = forecast(tmp_path, before, "--comm=^app", f"--faster=hot:{factor}")
    assert result["elapsed_ns"] == about(before.end, .01)
    assert result["replayed_ns"] == about(before.end, .01)
    # A pipe that never filled, or never ran dry, does not show when it would.
    share = .15 if shape is pipeline else .03
    after = Program(shape, seed, factor)
    assert result["predictions"][0]["predicted_ns"] == about(after.end, share)


@pytest.mark.parametrize("seed", range(4))
def test_removals_combine_with_speedups(tmp_path, seed):
    before = Program(clients, seed)
    diagnoses = report(tmp_path, before)["diagnoses"]
    options = [f"--remove={n}" for n, each in enumerate(diagnoses, 1) if each["kind"] == "disk"]
    assert predicted(tmp_path, before, *options, "--faster=hot:3")["predicted_ns"] == about(
        Program(clients, seed, 3, has_disk=False).end)


@pytest.mark.parametrize("cpus, ms", [(1, 700), (2, 400), (8, 300)])
def test_cpus_are_shared(tmp_path, cpus, ms):
    program = Program(lambda p: p.job("app", [
        (p.cold, 100), (p.side_by_side, {f"cc{n}": [(p.cold, 200)] for n in range(3)})]))
    assert predicted(tmp_path, program, "--comm=app", f"--cpus={cpus}")["predicted_ns"] == about(ms)


def two_branches(p):
    p.job("app", [(p.side_by_side, {"reader": [(p.load, 900), (p.hot, 100)],
                                    "zip": [(p.cold, 800)]})])


def test_another_branch_takes_over(tmp_path):
    program = Program(two_branches)
    text = " ".join(what_if(tmp_path, program, "--remove=1").out.split())
    assert "app takes 1.00 s" in text
    assert "about 800 ms at best. Then zip's CPU time limits it." in text
    gains = {each["change"]: each["predicted_ns"]
             for each in forecast(tmp_path, program)["predictions"]}
    assert gains == {"--remove 1": about(800), "--faster load:2": about(800),
                     "--faster hot:2": about(950), "--faster cold:2": about(1000)}
    assert list(gains)[2:] == ["--faster hot:2", "--faster cold:2"]


def test_the_report_has_the_gain(tmp_path):
    path = Program(two_branches).story.write(tmp_path)
    gain = report(tmp_path, Program(two_branches))["diagnoses"][0]["gain"]
    assert (gain["elapsed_ns"], gain["predicted_ns"], gain["is_bound"]) == (
        about(1000), about(800), True)
    assert "without this, about 800 ms" in run("trace-report", *path).out
    page = run("trace-report", "--format=html", *path)
    assert "without this, about 800 ms" in str(data_of(page, "report"))


def test_the_verdict_names_the_better_cure(tmp_path):
    program = Program(lambda p: p.job("app", [
        (p.side_by_side, {"app-1": [(p.load, 900)], "zip": [(p.cold, 880)]}),
        (p.preempted, 600, "hog")]))
    verdict = report(tmp_path, program)["verdict"]
    assert verdict.endswith("But diagnosis 2 is more worth fixing: it would save about 600 ms.")


@pytest.mark.parametrize("work, ms", [([20, 100, 70], 705), ([20, 110, 20], 505)])
def test_a_straggler_gives_way_to_the_next_or_to_an_even_split(tmp_path, work, ms):
    program = Program(lambda p: ranks(p, lambda n: [(p.cold, work[n])]))
    assert predicted(tmp_path, program, "--remove=1")["predicted_ns"] == about(ms)


def two_calls_at_once(quick_step):
    def shape(p):
        slow, quick = Server(p), Server(p)
        p.start("slow", slow.work()).start("quick", quick.work())

        def ask():
            calls = [quick.send((p.cold, 1), (getattr(p, quick_step), 58), (p.cold, 1)),
                     slow.send((p.cold, 1), (p.load, 100), (p.cold, 1))]
            while not all("end" in call for call in calls):
                yield from p.block(f"main;ask;{RECEIVE}")
        quick_wake = p.wake
        p.wake = lambda name, stack: p.current != "quick" and quick_wake(name, stack)
        p.job("app", [(p.cold, 2), (ask,)] * 10)
    return shape


def test_an_answer_that_was_there_already_is_still_needed(tmp_path):
    program = Program(two_calls_at_once("cold"))
    assert predicted(tmp_path, program, "--remove=1")["predicted_ns"] == about(620)


def test_a_removal_also_hastens_an_answer_that_was_there_already(tmp_path):
    shape = two_calls_at_once("load")
    assert predicted(tmp_path, Program(shape), "--remove=1", "--remove=2")["predicted_ns"] \
        == about(Program(shape, has_disk=False).end, .1)


def convoy(inside, outside):
    def shape(p):
        lock = Lock(p)
        for n in range(4):
            p.job(f"app-{n}" + (" process=app-0" if n else ""),
                  [(getattr(p, outside), 20 + n), (lock.hold, (getattr(p, inside), 30))] * 12)
    return shape


@pytest.mark.parametrize("shape", [convoy("hot", "cold"), convoy("cold", "hot")])
def test_a_busy_lock_gains_only_from_what_is_inside_it(tmp_path, shape):
    before, real_ns = Program(shape), Program(shape, factor=2).end * MS
    prediction = predicted(tmp_path, before, "--faster=hot:2")
    # Waits for a lock are shortened in proportion, which is a little less than they really are.
    assert -.05 < (prediction["predicted_ns"] - real_ns) / (before.end * MS) < .1
    assert not prediction["is_bound"] or prediction["predicted_ns"] < 1.02 * real_ns


def test_a_pool_with_more_workers_is_a_bound(tmp_path):
    def shape(p):
        server = Server(p)
        p.start("db", server.work())
        for n in range(4):
            p.job(f"app-{n}", [(p.cold, 1 + n / 10),
                               (server.call, (p.cold, 1), (p.doze, 50), (p.cold, 1))] * 10)
    prediction = predicted(tmp_path, Program(shape), "--remove=1")
    assert (prediction["predicted_ns"], prediction["is_bound"]) == (about(533, .05), True)


@pytest.mark.parametrize("is_paced", [True, False])
def test_work_on_a_schedule_gains_latency(tmp_path, is_paced):
    reads = [30, 60, 20, 70, 45] * 4
    program = Program(lambda p: p.job("app", [each for ms in reads for each in (
        (p.load, ms), (p.cold, 5),
        (p.sleep, 95 - ms if is_paced else 50 + p.rng.randint(-20, 20)), (p.cold, .01))]))
    prediction = predicted(tmp_path, program, "--remove=1")
    assert (prediction["predicted_ns"], prediction["predicted_busy_ns"]) == (
        about(program.end - (0 if is_paced else sum(reads))), about(100))
    assert prediction["gains"] == "latency" or not is_paced


@pytest.mark.parametrize("option, status, words", [
    ("--remove=9", 1, "there is no diagnosis 9"), ("--remove=0", 2, "1 or more"),
    ("--cpus=0", 2, "1 or more"), ("--faster=a::b", 2, "a function and a factor"),
    ("--faster=hot:1e-9", 2, "0.001 or more"),
    ("--faster=a::b:2", 1, "no stack has the function 'a::b'")])
def test_bad_changes(tmp_path, option, status, words):
    assert words in what_if(tmp_path, Program(two_branches), option, status=status).err


def test_a_reader_that_keeps_up(tmp_path):
    def shape(p):
        server, pipe = Server(p), Pipe(p)
        p.start("web", server.work())
        p.start("shipper", p.repeat((pipe.read,), (p.sleep, 80)))
        p.job("app", [(p.cold, 4), (server.call, (p.cold, 3), (pipe.write,), (p.cold, 3))] * 20)
    assert predicted(tmp_path, Program(shape), "--remove=1")["predicted_ns"] == about(200)


def test_a_reader_that_is_part_of_the_work_keeps_up_too(tmp_path):
    def shape(p):
        pipe = Pipe(p)
        p.job("app", [(p.side_by_side, {"dump": [(p.cold, 10), (pipe.write,)] * 40,
                                        "limiter": [(pipe.read,), (p.sleep, 80)] * 40})])
    # The writer's 400 ms remain, and the last two pieces are still to be read after it.
    assert predicted(tmp_path, Program(shape), "--remove=1")["predicted_ns"] < 700 * MS


def test_a_replay_that_misses_the_recording_predicts_nothing(tmp_path):
    """The parent waits for a server, whose time is set by a client that is no part of the work."""
    def shape(p):
        server = Server(p)
        p.start("user", p.repeat((p.sleep, 90), (p.cold, 1), (server.call, (p.hot, 10))))

        def serve():
            for step in server.work():
                yield step
                if len(server.calls) > 10:
                    return
        p.job("app", [(p.side_by_side, {"db": [(serve,)]})])
    result = forecast(tmp_path, Program(shape), "--comm=app", "--faster=hot:2")
    assert result["replayed_ns"] < result["elapsed_ns"] / 2
    assert (result["is_faithful"], result["predictions"]) == (False, [])


@pytest.mark.parametrize("is_steady", [True, False])
def test_the_report_judges_long_work_by_a_typical_part(tmp_path, is_steady):
    program = Program(lambda p: p.job("app", [(p.cold, 1), (p.load, 3 if is_steady else .1)] * 7000
                                      + [(p.cold, 1), (p.load, 3 if is_steady else 1500)]))
    gain = report(tmp_path, program)["diagnoses"][0]["gain"]
    if is_steady:
        assert (gain["is_from_part"], gain["predicted_ns"]) == (True, about(7000))
    else:
        assert gain is None


def test_a_job_that_was_confined_to_one_cpu(tmp_path):
    """It begins on the other CPU, as under taskset. Then two threads take turns for 2 s."""
    story = Story("app-1", "app-2 process=app-1").at(0, "cpu1 sw idle R>app-1")
    story.at(1, "cpu1 sw app-1 R>idle", "cpu0 sw idle R>app-2")
    for turn in range(1, 200):
        story.at(1 + 10 * turn, f"cpu0 sw app-{1 + turn % 2} R>app-{2 - turn % 2}")
    story.at(2001, "cpu0 sw app-1 R>app-2")
    result = run("what-if", "--format=json", "--comm=app", "--cpus=2", *story.write(tmp_path))
    assert result.json()["cpus"] == 1
    assert result.json()["predictions"][0]["predicted_ns"] == about(1000)


def test_a_dispatcher_is_done_once_it_has_passed_a_request_on(tmp_path):
    def shape(p):
        front, back = Server(p), Server(p)
        p.start("web", front.work()).start("worker process=web", back.work())

        def pass_on():
            front.calls[-1]["client"] = None
            back.send((p.cold, 1), (p.load, 100), (p.cold, 1))["client"] = "app"
            yield from p.cold(.1)

        def ask():
            front.send((p.cold, 4), (pass_on,))
            yield from p.cold(2)
            yield from p.block(f"main;ask;{RECEIVE}")
        p.job("app", [(p.cold, 4), (ask,)] * 10)
    assert predicted(tmp_path, Program(shape), "--remove=1")["predicted_ns"] == about(100)


def test_a_queue_goes_whatever_held_up_its_server(tmp_path):
    def shape(p):
        server = Server(p)
        p.start("db", server.work())
        for n in range(4):
            p.job(f"app-{n}", [(p.cold, 1 + n / 10), (
                server.call, (p.cold, 1), (p.doze, 40), (p.cold, 1), (p.preempted, 10, "hog"),
                (p.cold, 1))] * 10)
    assert predicted(tmp_path, Program(shape), "--remove=1")["predicted_ns"] == about(543, .05)


def test_a_client_does_not_wait_for_what_its_server_collects_later(tmp_path):
    def shape(p):
        web, db = Server(p), Server(p)
        p.start("web", web.work()).start("db", db.work())

        def begin():
            db.send((p.cold, 900))
            yield from p.cold(1)
        p.job("app", [(p.cold, 2), (web.call, (p.cold, 1), (db.call, (p.cold, 5)), (p.cold, 1)),
                      (p.cold, 2), (web.call, (p.cold, 1), (begin,)), (p.load, 988), (p.cold, 2)])
        p.job("user", [(p.sleep, 100), (p.cold, 1), (
            web.call, (p.cold, 1), (p.block, f"main;ask;{RECEIVE}"), (p.cold, 1))])
    assert predicted(tmp_path, Program(shape), "--comm=app", "--faster=load:10")[
        "predicted_ns"] == about(114)


def test_no_server_is_busier_than_all_the_time(tmp_path):
    def shape(p):
        server = Server(p)
        p.start("db", server.work())
        for n in range(4):
            p.job(f"app-{n}", [(p.cold, 1 + 12 * n)] + [
                (p.load, 100), (p.cold, .1), (server.call, (p.cold, 10)), (p.cold, .1)] * 10)
    prediction = predicted(tmp_path, Program(shape), "--remove=1")
    assert (prediction["predicted_ns"], prediction["then_limited_by"]) == (
        about(400), "db's CPU time")


def test_a_lock_that_was_hardly_waited_for_is_no_limit(tmp_path):
    """A thread takes it after a wait and hands it on much later, as if it had held it meanwhile."""
    def shape(p):
        lock = Lock(p)
        for n in range(2):
            p.job(f"app-{n}" + (" process=app-0" if n else ""), [(p.cold, 1 + n)] + [
                each for turn in range(6) for each in (
                    (lock.hold, (p.cold, 4)), (p.hot, 200 if (turn + n) % 2 else 205))])
    assert predicted(tmp_path, Program(shape), "--comm=app", "--faster=hot:4")[
        "predicted_ns"] == about(Program(shape, factor=4).end, .1)


def test_a_timer_that_only_interrupts_a_wait_takes_no_time(tmp_path):
    def shape(p):
        def finish():
            p.wake("app", SIGNAL)
            yield from p.cold(.01)
        p.job("app", [(p.sleep, 100, f"main;{CONDITION}"), (p.cold, .01)] * 9
              + [(p.block, f"main;{CONDITION}"), (p.cold, 50)])
        p.job("zip process=app", [(p.hot, 950), (finish,)])
    assert predicted(tmp_path, Program(shape), "--comm=app", "--faster=hot:2")[
        "predicted_ns"] == about(525)


def test_a_request_that_was_cut_off_ties_nobody_to_its_server(tmp_path):
    program = Program(lambda p: None)
    server, cold = Server(program), program.cold
    program.start("db", server.work())

    def drop():
        server.calls[-1]["client"] = None
        yield from cold(1)
    for n in range(4):
        calls = [(cold, 1 + n / 10), (server.call, (cold, 1), (program.doze, 50), (cold, 1))] * 10
        ending = [(cold, 250)] if n else [(cold, 200), (server.call, (drop,))]
        program.job(f"app-{n}", calls + ending)
    program.play(2600)
    assert predicted(tmp_path, program, "--remove=1")["predicted_ns"] == about(533 + 250, .05)


def test_the_gain_of_a_lock_is_told_of_its_waiters_by_one_name(tmp_path):
    def shape(p):
        lock = Lock(p)
        p.job("shell", [(p.side_by_side, {
            "backup": [(lock.hold, (p.sleep, 900), (p.cold, 1)), (p.sleep, 100)],
            **{f"app-{n}": [(p.cold, 5), (lock.hold, (p.cold, 1)), (p.cold, 50 + 50 * n)]
               for n in range(2)}})])
    gain = report(tmp_path, Program(shape))["diagnoses"][0]["gain"]
    assert (gain["work"], gain["predicted_ns"], gain["then_limited_by"]) == (
        "app-0", about(107), "app-0's CPU time")


@pytest.mark.parametrize("doubtful_ms, ms", [(300, 12), (900, 1513)])
def test_a_bound_allows_that_lesser_unexplained_waits_are_for_the_lock(tmp_path, doubtful_ms, ms):
    def shape(p):
        lock = Lock(p, name=None)

        def post():
            p.wake("app", f"syscall;{SYSCALL};futex_wake_[k]")
            yield from p.cold(1)
        p.job("app", [(p.cold, 5), (lock.hold, (p.cold, 2)),
                      (p.block, f"main;other;syscall;{SYSCALL};futex_wait_[k]"), (p.cold, 5)])
        p.job("saver", [(lock.hold, (p.sleep, 605), (p.cold, 1))])
        p.job("feeder", [(p.cold, 608 + doubtful_ms), (post,)])
    assert predicted(tmp_path, Program(shape), "--remove=1")["predicted_ns"] == about(ms)


def test_programs_that_were_not_recorded_leave_fewer_cpus(tmp_path):
    """Two threads take turns on one CPU and then on the other, while a stranger has the second."""
    story = Story("app-1", "app-2 process=app-1")
    for cpu in range(2):
        story.at(1000 * cpu, f"cpu{cpu} sw hog R>app-1")
        for turn in range(1, 100):
            story.at(1000 * cpu + 10 * turn, f"cpu{cpu} sw app-{2 - turn % 2} R>app-{1 + turn % 2}")
        story.at(1000 * cpu + 999.9, f"cpu{cpu} sw app-2 R>hog")
    paths = story.write(tmp_path, tasks=["app-1", "app-2"],
                        recorded="sched_switch sched_waking switch-events")
    result = run("what-if", "--format=json", "--cpus=3", *paths).json()
    assert (result["cpus"], result["replayed_ns"]) == (2, about(2000))
    assert result["predictions"][0]["predicted_ns"] == about(1000)
