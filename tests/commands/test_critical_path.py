"""critical-path on cases worked out by hand, on random schedules and on a real capture."""
from collections import Counter

import pytest

from support.simulation import Simulation
from support.synth import START_NS, Capture
from support.tools import bundled, run

US = 1000
WAIT = ";[waiting for];"

# client asks server, which asks backend, which sleeps.
REQUEST = """
0 cpu0 sw idle R>client / 0 cpu1 sw idle R>server / 0 cpu2 sw idle R>backend
10 sw client S>idle [main;call] / 30 sw server S>idle [main;forward]
60 sw backend S>idle [main;query;do_nanosleep_[k]]
160 cpu2 idle wakes backend, hard irq / 165 cpu2 sw idle R>backend
170 backend wakes server / 172 cpu1 sw idle R>server
180 server wakes client / 183 cpu0 sw idle R>client / 200 sw client S>idle [main;call]
"""


@pytest.fixture
def path(tmp_path):
    def follow(case, *options, **settings):
        status = settings.pop("status", 0)
        return run("critical-path", *options, *Capture(case, **settings).write(tmp_path),
                   status=status)
    return follow


def folded(path, case, name, *options, **settings):
    return path(case, "--comm", f"^{name}$", "--format", "folded", "-U", *options,
                **settings).folded()


def test_blocked_time_is_replaced_by_the_wakers_recursively(path):
    client, server = "client;main;call" + WAIT, "server;main;forward" + WAIT
    assert folded(path, REQUEST, "client") == {
        "client;[running]": 10 + 17,
        "client;main;call;[runnable:woken]": 3,
        client + "server;[running]": 20 + 8,
        client + "server;main;forward;[runnable:woken]": 2,
        client + server + "backend;[running]": 30 + 5,
        client + server + "backend;main;query;[blocked:sleep]": 100,
        client + server + "backend;main;query;[runnable:woken]": 5,
    }


def test_json_has_the_same_paths(path):
    report = path(REQUEST, "--comm", "client", "--format", "json").json()
    assert report["span_ns"] == report["total_ns"] == 200 * US
    assert sum(each["total_ns"] for each in report["causes"]) == 200 * US
    top = report["causes"][0]
    assert (top["total_ns"], top["end"]) == (100 * US, "interrupt")
    assert [(hop["comm"], hop["tid"], hop["site"][-1]) for hop in top["chain"]] == [
        ("client", 101, "call"), ("server", 102, "forward"), ("backend", 103, "query")]


def test_text_leads_with_the_cause_and_shows_the_route(path):
    lines = [line.strip() for line in path(REQUEST, "--comm", "client").out.splitlines()]
    assert lines[0] == "Critical path of client (tid 101): 200 µs"
    assert lines[3].startswith("50.0%")
    assert "backend (tid 103), blocked (sleep) in query ← main" in lines[3]
    assert lines[4:6] == ["holding up server (tid 102) in forward ← main",
                          "holding up client (tid 101) in call ← main"]


def test_time_is_clipped_along_the_whole_path(path):
    lines = folded(path, REQUEST, "client", "--time", "+0.000050,+0.000100")
    assert {line.split(WAIT)[-1]: us for line, us in lines.items()} == {
        "backend;[running]": 10, "backend;main;query;[blocked:sleep]": 40}


def test_wait_options_choose_where_paths_start_but_hide_no_waker(path):
    lines = folded(path, REQUEST, "client", "--state", "blocked")
    assert sum(lines.values()) == 170
    assert any(line.endswith("backend;[running]") for line in lines)


def test_an_interrupt_is_never_followed_to_the_task_that_it_landed_on(path):
    case = "0 sw db D>calc [main;fsync] / 70 calc wakes db, hard irq / 75 sw calc R>db"
    assert folded(path, case, "db") == {
        "db;main;fsync;[blocked]": 70, "db;main;fsync;[runnable:woken]": 5}


def test_time_before_the_waker_existed_stays_with_the_waiter(path):
    case = """0 cpu0 sw app S>idle [main;wait] / 0 cpu1 sw idle R>shell / 40 shell forks job
              40 shell sched_wakeup_new job / 50 sw shell S>job / 90 job wakes app
              90 cpu0 sw idle R>app"""
    assert folded(path, case, "app") == {
        "app;main;wait;[blocked]": 40,
        "app;main;wait" + WAIT + "shell;[runnable:woken]": 10,  # its name before it ran
        "app;main;wait" + WAIT + "job;[running]": 40,
    }


def test_a_path_stops_at_a_repeated_thread(path):
    """b sleeps on a while its own wakeup of a is still on its way."""
    case = """0 cpu0 sw a S>idle [ping] / 0 cpu1 sw idle R>b / 10 b wakes a
              12 sw b S>idle [pong] / 20 cpu0 sched_wakeup a / 20 cpu0 sw idle R>a
              30 a wakes b / 30 cpu1 sched_wakeup b / 30 cpu1 sw idle R>b"""
    assert folded(path, case, "a") == {
        "a;[running]": 10, "a;ping" + WAIT + "b;[running]": 12,
        "a;ping" + WAIT + "b;pong;[blocked]": 8}


def test_running_time_is_shared_among_the_samples_during_the_wait(path):
    case = """0 cpu1 sw idle R>b / 5 b sample [main;before] / 10 cpu0 sw a S>idle [wait]
              20 b sample [main;pack] / 40 b sample [main;pack] / 60 b sample [main;send]
              100 b wakes a / 100 cpu0 sw idle R>a / 100.5 b sample [main;after]"""
    lines = folded(path, case, "a", "--precise")
    assert {line.split(";")[-2]: us for line, us in lines.items() if WAIT in line} == {
        "pack": 60, "send": 30}


def test_runnable_time_names_who_had_the_cpu(path):
    case = "0 sw app R>hog / 70 sw hog S>cron / 100 sw cron S>app"
    report = path(case, "--comm", "app", "--format", "json").json()
    assert [(each["comm"], each["total_ns"]) for each in report["cpu_occupants"]] == [
        ("hog", 70 * US), ("cron", 30 * US)]
    assert "70.0%   70.0 µs  hog (tid 102)" in path(case, "--comm", "app").out


def test_an_untraced_occupant_is_not_blamed_as_it_is_not_seen_to_leave(path):
    case = "0 sw app R>hog / 70 sw hog S>cron / 100 sw cron S>app"
    text = path(case, "--comm", "app", tasks=["app"],
                recorded="sched_switch sched_waking switch-events").out
    assert "100 µs  [cause unknown" in text and "hog" not in text and "cron" not in text


def test_slowest_explains_the_longest_waits_one_by_one(path):
    case = "0 cpu1 sw idle R>db / 0 cpu0 sw idle R>app"
    for start, length in (100, 30), (200, 80), (300, 10), (400, 50), (500, 20), (600, 5), (700, 9):
        case += f""" / {start} sw app S>idle [ask] / {start + 1} db sample [job_{length}]
                    {start + length} db wakes app / {start + length + 2} cpu0 sw idle R>app"""
    waits = path(case, "--comm", "app", "--slowest", 2, "--format", "json").json()["waits"]
    assert [(wait["start_ns"] - START_NS, wait["total_ns"], wait["causes"][0]["site"])
            for wait in waits] == [(200 * US, 82 * US, ["job_80"]), (400 * US, 52 * US, ["job_50"])]
    assert sum(folded(path, case, "app", "--slowest", 2).values()) == 82 + 52
    assert "\n2. 52.0 µs from " in path(case, "--comm", "app", "--slowest", 2).out


def call_chain(length):
    """Each thread takes 1 µs to call the next and 1 to answer; the last works for 1000."""
    case = ["0 sw idle R>t0"]
    case += [f"{i + 1} sw t{i} S>t{i + 1} [call]" for i in range(length - 1)]
    for done, i in enumerate(range(length - 1, 0, -1)):
        now = length + 999 + done
        case += [f"{now} t{i} wakes t{i - 1}", f"{now} sw t{i} X>t{i - 1}"]
    return "\n".join(case)


def test_a_long_chain_is_followed_to_its_end(path):
    report = path(call_chain(300), "--comm", "^t0$", "--format", "json").json()
    top = report["causes"][0]
    assert (top["total_ns"], top["chain"][-1]["comm"]) == (1000 * US, "t299")
    assert len(top["chain"]) == 128 and top["chain"][-2]["comm"] == "[more threads]"
    assert report["total_ns"] == report["span_ns"]


def test_choosing_every_thread_of_a_long_chain_keeps_the_causes_exact(path):
    length = 800
    report = path(call_chain(length), "--comm", "^t", "--format", "json").json()
    ends = Counter()
    for each in report["causes"]:
        ends[each["comm"]] += each["total_ns"]
    assert report["causes"][0]["chain_ns"] == 1000 * US
    # A thread's time on CPU counts once for itself and once for each thread before it.
    assert ends[f"t{length - 1}"] == 1000 * US * length
    assert all(ends[f"t{i}"] == 2 * US * (i + 1) for i in range(1, length - 1))
    assert report["total_ns"] == report["span_ns"]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("recorded", ["sched_switch sched_waking sched_wakeup cpu-clock",
                                      "sched_switch sched_wakeup"])
def test_paths_add_up_to_the_span_of_any_schedule(tmp_path, seed, recorded):
    capture = Capture(Simulation(seed).case, recorded=recorded).write(tmp_path)
    rows = run("thread-states", "--format", "tsv", *capture).tsv()
    lines = run("critical-path", "--comm", ".", "--format", "folded", "--precise", *capture)
    assert sum(lines.folded().values()) * US == sum(int(row["span_ns"]) for row in rows)
    report = run("critical-path", "--comm", ".", "--format", "json", *capture).json()
    runnable = [each["total_ns"] for each in report["causes"]
                if each["state"] in ("woken", "preempted")]
    assert sum(each["total_ns"] for each in report["cpu_occupants"]) == sum(runnable)


def test_the_real_client_waits_for_the_backends_query():
    lines = run("critical-path", "--comm", "client", "--format", "folded", "--precise",
                *bundled("waits.data")).folded()
    rows = run("thread-states", "--comm", "client", "--format", "tsv", *bundled("waits.data")).tsv()
    assert sum(lines.values()) * US == int(rows[0]["span_ns"])
    heaviest = max(lines, key=lines.get)
    assert [hop.split(";")[0] for hop in heaviest.split(WAIT)] == ["client", "server", "backend"]
    assert ";slow_query;" in heaviest and 195_000 < lines[heaviest] < 215_000


def test_names_cannot_reach_the_terminal(path):
    case = 'thread a comm="x\x1b[2J" / 0 sw a S>b [f] / 5 b wakes a / 6 sw b S>a'
    assert "\x1b" not in path(case, "--comm", "x").out


def test_a_capture_without_wakeups_gets_the_event_to_add(path):
    result = path("0 sw a S>idle / 9 sw idle R>a", "--comm", "a", recorded="sched_switch", status=1)
    assert "sched:sched_waking" in result.err


@pytest.mark.parametrize("options, status, words", [
    ([], 2, "-t, -p, --comm or --cgroup"),
    (["--comm", "nobody"], 1, "no thread matches"),
    (["--comm", "client", "--slowest", "0"], 2, "at least 1"),
])
def test_wrong_requests_are_refused(path, options, status, words):
    assert words in path(REQUEST, *options, status=status).err


def test_a_renamed_thread_keeps_its_old_name_only_in_folded_output(path):
    case = """0 sw idle R>app / 10 sw app S>idle [main;nap] / 90 idle wakes app, hard irq
              90 sw idle R>app / 95 app renames client / 100 app sample"""
    assert "app" not in path(case, "--comm", "client").out
    assert path(case, "--comm", "client", "--format", "folded").folded()[
        "app;main;nap;[blocked]"] == 80


def test_waiters_in_one_wrapper_keep_their_callers(path):
    case = """0 sw idle R>a / 0 cpu1 sw idle R>b / 10 sw a S>idle [lock_row;sleep;latch;poll]
              90 b wakes a / 90 cpu0 sw idle R>a"""
    assert "holding up a (tid 101) in poll ← latch ← sleep ← lock_row" in path(
        case, "--comm", "^a$").out


@pytest.mark.parametrize("passes, is_summed", [(range(8), True), ([0] * 8, False)])
def test_a_program_whose_time_is_scattered_is_named_before_the_causes(path, passes, is_summed):
    case = "0 cpu0 sw idle R>build / 0 cpu1 sw idle R>compiler / 200 sw build S>idle [main;wait]"
    for i, number in enumerate(passes):
        end = 300 + 100 * i
        case += (f" / {end - 100} sw compiler S>idle [main;pass{number}]"
                 f" / {end} cpu1 idle wakes compiler, hard irq / {end} cpu1 sw idle R>compiler")
    case += " / 1000 compiler wakes build / 1000 cpu0 sw idle R>build"
    summary = "  By thread name, they end 80.0% in compiler, 20.0% in build."
    assert (path(case, "--comm", "build").out.splitlines()[2] == summary) == is_summed
