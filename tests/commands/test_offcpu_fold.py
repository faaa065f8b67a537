"""offcpu-fold's options on small cases, and the known answers of the bundled captures."""
import pytest
from support.synth import START_NS, Capture
from support.tools import bundled, run, weight_under

# db: blocked 100 on a futex, woken 10, running 90, preempted 50, running 50, blocked 700 (open).
# web: blocked 400 in a sleep, woken 5.
CASE = """
    thread db tid=7 / thread web tid=8 / thread helper process=web tid=9
    0 cpu0 sw db S>idle [main;lock;futex_wait_[k];schedule_[k]]
    50 cpu1 sw web S>helper [serve;nap;do_nanosleep_[k];schedule_[k]]
    100 helper wakes db [work;unlock;futex_wake_[k];try_to_wake_up_[k]]
    110 cpu0 sw idle R>db
    200 sw db R>idle [main;spin;schedule_[k]]
    250 cpu0 sw idle R>db
    300 sw db S>idle [main;accept;inet_csk_accept_[k];schedule_[k]]
    450 helper wakes web, hard irq [work;asm_sysvec_apic_timer_interrupt_[k];hrtimer_wakeup_[k]]
    455 sw helper X>web
    1000 sw web X>idle
"""
LOCK = "db;main;lock;futex_wait_[k];schedule_[k]"
SPIN = "db;main;spin;schedule_[k]"
ACCEPT = "db;main;accept;inet_csk_accept_[k];schedule_[k]"
NAP = "web;serve;nap;do_nanosleep_[k];schedule_[k]"
ALL = {
    f"{LOCK};[blocked:futex]": 100,
    f"{LOCK};[runnable:woken]": 10,
    f"{SPIN};[runnable:preempted]": 50,
    f"{ACCEPT};[blocked:net]": 700,
    f"{NAP};[blocked:sleep]": 400,
    f"{NAP};[runnable:woken]": 5,
}


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return Capture(CASE).write(tmp_path_factory.mktemp("case"))


def fold(*arguments):
    return run("offcpu-fold", *arguments).folded()


def test_lines_are_sorted_and_a_healthy_capture_is_silent(case):
    result = run("offcpu-fold", "--strict", *case)
    assert result.out == "".join(sorted(f"{stack} {us}\n" for stack, us in ALL.items()))
    assert result.err == ""


@pytest.mark.parametrize("options, kept", [
    ("-t 7", [100, 10, 50, 700]),
    ("-p 8", [400, 5]),
    ("-p 8 -t 7", [100, 10, 50, 700, 400, 5]),
    ("--comm ^w", [400, 5]),
    ("-u -f", [100, 10, 50, 700, 400, 5]),
    ("--state blocked", [100, 700, 400]),
    ("--state runnable", [10, 50, 5]),
    ("--state woken,preempted", [10, 50, 5]),
    ("--reason futex,sleep", [100, 10, 400, 5]),
    ("--reason none", [50]),
    ("--exclude-reason net", [100, 10, 50, 400, 5]),
    ("-m 110", [100, 10, 700, 400, 5]),
    ("-m 111", [700, 400, 5]),
    ("-M 0.11ms", [100, 10, 50]),
    ("-m 405us -M 405000ns", [400, 5]),
])
def test_selection(case, options, kept):
    assert fold(*options.split(), *case) == {stack: us for stack, us in ALL.items() if us in kept}


def test_what_the_wait_options_remove_is_a_note_and_no_warning(case):
    assert "removed 700 µs, 55.3%" in run("offcpu-fold", "--strict", "-M", 500, *case).err
    assert run("offcpu-fold", "-q", "-M", 500, *case).err == ""


def test_time_clips_intervals_but_limits_see_the_whole_wait(case):
    start = START_NS / 1e9
    clipped = {
        f"{LOCK};[blocked:futex]": 10, f"{LOCK};[runnable:woken]": 5, f"{NAP};[blocked:sleep]": 15}
    assert fold("--time", "+0.00009,+0.000105", *case) == clipped
    assert fold("--time", f"{start + 90e-6:.6f},{start + 105e-6:.6f}", *case) == clipped
    assert fold("--time", "+0.00009,+0.000105", "-m", 400, *case) == {f"{NAP};[blocked:sleep]": 15}
    assert fold("--time", "+0.0009,", *case) == {f"{ACCEPT};[blocked:net]": 100}


@pytest.mark.parametrize("options, stack", [
    ("-U", "db;main;spin;[runnable:preempted]"),
    ("-K", "db;schedule_[k];[runnable:preempted]"),
    ("-d", "db;main;spin;-;schedule_[k];[runnable:preempted]"),
    ("-d -U --no-state", "db;main;spin"),
    ("-U --root pid", "db-7;main;spin;[runnable:preempted]"),
    ("-U --root tid", "db-7/7;main;spin;[runnable:preempted]"),
    ("-U --root none", "main;spin;[runnable:preempted]"),
])
def test_stack_styles(case, options, stack):
    assert fold("--state", "preempted", *options.split(), *case) == {stack: 50}


def test_count_takes_each_wait_once(case):
    assert fold("--weight", "count", *case) == {LOCK: 1, SPIN: 1, ACCEPT: 1, NAP: 1}


def test_wakers_stand_on_their_heads_above_blocked_time(case):
    assert fold("--wakers", "--state", "blocked", *case) == {
        f"{LOCK};[blocked:futex];--;try_to_wake_up_[k];futex_wake_[k];unlock;work;helper": 100,
        f"{NAP};[blocked:sleep];--;hrtimer_wakeup_[k];asm_sysvec_apic_timer_interrupt_[k];"
        "[interrupt]": 400,
        f"{ACCEPT};[blocked:net];--;[unknown]": 700,
    }
    assert sum(fold("--wakers", *case).values()) == sum(ALL.values())


def test_selection_hides_no_waker(case):
    assert fold("--wakers", "-U", "-t", 7, "--reason", "futex", "--state", "blocked", *case) == {
        "db;main;lock;[blocked:futex];--;unlock;work;helper": 100}


def test_sums_are_rounded_once(tmp_path):
    capture = Capture()
    for i in range(5):
        capture.add(f"{10 * i} sw a R>idle / {10 * i + 0.3} sw idle R>a")
    arguments = capture.write(tmp_path)
    assert run("offcpu-fold", *arguments).out == "a;[runnable:preempted] 2\n"
    assert run("offcpu-fold", "--precise", *arguments).out == "a;[runnable:preempted] 1.500\n"
    assert fold("--root", "none", "--no-state", *arguments) == {"[unknown]": 2}


def test_captures_add_up(case):
    assert fold(*case, case[-1]) == {stack: 2 * us for stack, us in ALL.items()}


@pytest.mark.parametrize("options, cause", [
    ("-t 12345", "no thread matches"),
    ("-k", "no thread matches"),
    ("--time +5,+6", "outside the capture"),
    ("-m 1s", "no wait matches"),
    ("-t 9", "holds no time off CPU"),
])
def test_a_selection_that_matches_nothing_fails(case, options, cause):
    result = run("offcpu-fold", *options.split(), *case, status=1)
    assert cause in result.err and result.out == "" and result.err.count("\n") == 1


@pytest.mark.parametrize("options", [
    "-p x", "-t 1,,2", "-t 99999999999", "--time 3", "--time 5,4", "--state asleep",
    "--state running", "--reason tea", "-m 5parsecs", "-m 5 -M 4", "-u -k", "-U -K", "--comm (",
    "--root branch", "--weight period",
])
def test_wrong_usage(case, options):
    assert "--help" in run("offcpu-fold", *options.split(), *case, status=2).err


@pytest.mark.parametrize("thread, frame, state, least_ms, most_ms", [
    ("sleeper", "nap", "[blocked:sleep]", 200, 215),
    ("sleeper", "warm_cache", "[blocked:sleep]", 50, 52),
    ("hog-a", "hog-a", "[runnable:preempted]", 200, 240),
    ("waiter", "lookup", "[blocked:futex]", 130, 160),
    ("backend", "slow_query", "[blocked:sleep]", 200, 210),
    ("disk-reader", "disk-reader", "[blocked:disk]", 150, 250),
    ("odd: <name> 1", "odd: <name> 1", "[blocked:child]", 50, 200),
])
def test_known_answers_of_a_real_capture(thread, frame, state, least_ms, most_ms):
    us = weight_under(fold(*bundled("waits.data")), thread, frame, state)
    assert least_ms * 1000 <= us <= most_ms * 1000


def test_a_real_capture_folds_to_its_threads_off_cpu_time():
    rows = run("thread-states", "--format", "json", *bundled("waits.data")).json()
    total = sum(fold("--precise", *bundled("waits.data")).values())
    assert total * 1000 == sum(row["span_ns"] - row["running_ns"] for row in rows)


def test_kernel_and_user_threads_divide_a_real_capture():
    kernel, user = (fold(option, *bundled("waits.data")) for option in ("-k", "-u"))
    assert {**kernel, **user} == fold(*bundled("waits.data"))
    assert {"rcu_preempt", "migration/0"} <= {stack.split(";")[0] for stack in kernel}
    assert {"hog-a", "perf", "sleep"} <= {stack.split(";")[0] for stack in user}


def test_no_hog_is_blamed_for_a_timer_or_the_disk():
    wakers = fold("--wakers", "--state", "blocked", "--reason", "sleep,disk", "--comm",
                  "sleeper|backend|disk-reader", *bundled("waits.data"))
    assert {stack.split(";")[-1] for stack in wakers} == {"[interrupt]"}
