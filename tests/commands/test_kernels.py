"""What differs between kernels: how they throttle, how they print states, and what they add."""
import lzma
import re

import pytest
from bench.machine import Machine
from bench.writer import IDLE, PREEMPTED, RUNNING, Writer
from support.stories import MS, Story
from support.tools import TESTDATA, incident, run, truth, weight_under

FOLDER = TESTDATA / "inputs"


def given(name):
    return FOLDER / f"{name}.xz"


def text_of(name):
    return lzma.decompress(given(name).read_bytes()).decode()


def states(*arguments, **options):
    return run("thread-states", "--format=json", *arguments, **options).json()


def throttling(*arguments, **options):
    return states("--throttling", *arguments, **options)


def intervals(tid, *arguments, **options):
    rows = run("thread-states", "--intervals", "--format=tsv", "-t", tid, *arguments, **options)
    return [(row["state"], int(row["end_ns"]) - int(row["start_ns"])) for row in rows.tsv()]


def written(writer, folder):
    writer.write(folder / "shape")
    return ["--kallsyms", folder / "shape/kallsyms", folder / "shape/perf.data"]


@pytest.mark.parametrize("name, cpus, cpu_stat_ms", [
    ("throttle-7.2.ftrace", 1, 2251), ("throttle-7.2-stacks.ftrace", 2, 1396),
    ("throttle-6.12.ftrace", 1, 1818)])
def test_a_process_of_many_threads_is_one_throttled_group(name, cpus, cpu_stat_ms):
    listed = throttling(given(name))
    assert len(listed) == cpus and len({row["pid"] for row in listed}) == 1
    assert sum(row["throttled_ns"] for row in listed) == pytest.approx(cpu_stat_ms * MS, rel=.1)


def test_a_stack_shows_throttling_without_timers():
    text = re.sub(".*hrtimer_expire_entry.*\n", "", text_of("throttle-7.2-stacks.ftrace"))
    # The last wait ends without a refill, so only the stacks can tell of it.
    listed = throttling("--time=,25.85", stdin=text)
    timed = throttling("--time=,25.85", given("throttle-7.2-stacks.ftrace"))
    assert {row["evidence"] for row in listed} == {"kernel-stack"}
    assert sum(row["throttled_ns"] for row in listed) == pytest.approx(
        sum(row["throttled_ns"] for row in timed), rel=.1)


def test_a_stack_shows_throttling_on_a_busy_cpu_without_the_whole_machine():
    folder = TESTDATA / "quotas/7.3"
    arguments = ["--kallsyms", folder / "kallsyms", folder / "many-one-process.data"]
    counted = truth("7.3/many-one-process", "quotas")
    listed = throttling(*arguments)
    assert sum(row["throttled_ns"] for row in listed) == pytest.approx(
        1000 * counted["/api/cpu.stat", "throttled_usec"], rel=.1)
    assert sum(row["periods"] for row in listed) == counted["/api/cpu.stat", "nr_throttled"]


@pytest.mark.parametrize("frames, throttled_ms", [
    ("task_work_run_[k];_raw_spin_unlock_irqrestore_[k]", 80),
    ("task_work_run_[k];throttle_cfs_rq_work_[k]", 80),
    ("task_work_run_[k];____fput_[k];_raw_spin_unlock_irqrestore_[k]", 0),
    ("task_work_run_[k];_raw_spin_unlock_irq_[k]", 0)])
def test_other_task_work_is_no_throttling(tmp_path, frames, throttled_ms):
    story = Story().at(0, "sw idle R>api").at(20, f"sw api R>other [main;{frames};schedule_[k]]")
    arguments = story.at(100, "sw other R>api").at(101, "sw api S>other").write(
        tmp_path, {"text": True})
    assert states("--comm=api", *arguments)[0]["throttled_ns"] == throttled_ms * MS


@pytest.mark.parametrize("runs_ms, throttled_from_ms", [
    ([.1, .1, .1], 20), ([.1, .1, 3], 20), ([.1, 3, 3], 73), ([3, .1, .1], 33)])
def test_a_throttled_group_still_runs_the_threads_that_wake(tmp_path, runs_ms, throttled_from_ms):
    story = Story("api cgroup=/api", *(f"w{n} cgroup=/api" for n in range(3)), "other cgroup=/b")
    story.at(0, "sw w0 S>w1", "sw w1 S>w2", "sw w2 S>api")
    for start in range(0, 800, 100):
        story.at(start + 20, "sw api R>other")
        story.at(start + 100, "other timer_expires sched_cfs_period_timer")
        for n, ms in enumerate(runs_ms):
            story.at(start + 30 + 20 * n, f"other wakes w{n}", f"sw other R>w{n}")
            story.at(start + 30 + 20 * n + ms, f"sw w{n} R>other")
        story.at(start + 100.1, "sw other R>w0", "sw w0 S>w1", "sw w1 S>w2", "sw w2 S>api")
    api, = states("--comm=api", *story.at(810, "sw api S>other").write(tmp_path))
    assert api["throttled_ns"] == 8 * (100 - throttled_from_ms) * MS


@pytest.mark.parametrize("neighbour, limits", [("/logs", {"/pod/api"}), ("/pod/logs", {"/pod"})])
def test_one_timer_belongs_to_one_limit(tmp_path, neighbour, limits):
    story = Story("api cgroup=/pod/api", f"logs cgroup={neighbour}", "other cgroup=/")
    story.at(0, "sw api R>logs")
    for start in range(0, 1200, 100):
        story.at(start + 20, "sw logs R>other")
        story.at(start + 100, "other timer_expires sched_cfs_period_timer")
        story.at(start + 100.1, "sw other R>api").at(start + 105, "sw api R>logs")
    assert {row["cgroup"] for row in throttling(*story.write(tmp_path))} == limits


def test_throttling_is_found_among_the_timers_of_5000_cgroups(tmp_path):
    machine = Machine(cpus=2, threads=360, cgroups=5000, limited=4, per_process=4)
    arguments = written(machine.run(150_000), tmp_path)
    found = {row["cgroup"]: row["throttled_ns"] for row in states("--by=cgroup", *arguments)}
    assert {path: ns for path, ns in found.items() if ns} == {
        cgroup.path: pytest.approx(machine.throttled_ns(cgroup), rel=.1)
        for cgroup in machine.cgroups if cgroup.is_limited}


def test_short_waits_just_before_the_clock_wraps_are_no_throttling(tmp_path):
    out = Writer(cpus=8, cgroups=("/", "/api"))
    out.time = 2**64 - MS
    for cpu in range(8):
        out.thread(100 + cpu, 100 + cpu, "api", "/api")
        out.thread(200 + cpu, 200 + cpu, "other", "/")
        out.switch(cpu, IDLE, RUNNING, 100 + cpu)
        out.switch(cpu, 100 + cpu, PREEMPTED, 200 + cpu)
    out.time += MS // 2
    out.refill(0, 200, 1)
    for cpu in range(8):
        out.switch(cpu, 200 + cpu, PREEMPTED, 100 + cpu)
    assert throttling(*written(out, tmp_path)) == []


@pytest.mark.parametrize("name, evidence, ms, cure", [
    ("fair-server-7.2.ftrace", "fair-server", 57.8 + 57.7 + 54.1, "sched/fair_server"),
    ("forced-idle.txt", "forced-idle", 149 * 8, "core-scheduling")])
def test_limits_that_are_no_quota(name, evidence, ms, cure):
    row, = throttling(given(name))
    assert (row["evidence"], row["throttled_ns"]) == (evidence, pytest.approx(ms * MS, rel=.01))
    text = run("thread-states", given(name)).out
    assert cure in text and "cpu.max" not in text and "sched_rt_runtime_us" not in text


@pytest.mark.parametrize("name, is_real_time", [
    ("fair-server-7.2.ftrace", True), ("ksoftirqd-starved.txt", False)])
def test_no_weight_is_advised_against_a_real_time_thread(name, is_real_time):
    cure, = (each["cure"] for each in diagnoses(given(name)) if each["kind"] == "cpu-contention")
    assert ("chrt" in cure, "lower the weight" in cure) == (is_real_time, not is_real_time)


def test_without_the_fair_servers_timer_it_is_the_real_time_limit():
    text = re.sub(".*dl_task_timer.*\n", "", text_of("fair-server-7.2.ftrace"))
    assert [row["evidence"] for row in throttling(stdin=text)] == ["real-time"]


@pytest.mark.parametrize("cgroup, evidence", [("/", "forced-idle"), ("/api", "idle-cpu")])
def test_the_root_cgroup_has_no_quota_to_leave_a_cpu_idle(tmp_path, cgroup, evidence):
    story = Story(f"api cgroup={cgroup}", "other cgroup=/b").at(0, "sw other S>api")
    story.at(20, "sw api R>idle").at(100, "sw idle R>api").at(110, "sw api S>idle")
    assert [(row["evidence"], row["throttled_ns"])
            for row in throttling(*story.write(tmp_path))] == [(evidence, 80 * MS)]


@pytest.mark.parametrize("front, throttled_ms", [(120, 80), (50, 80), (-1, 0)])
def test_a_deadline_thread_uses_up_its_own_budget(tmp_path, front, throttled_ms):
    story = Story("control prio=-1", f"a prio={front}", f"b prio={front}")
    story.at(0, "cpu0 sw idle R>control", "cpu1 sw idle R>hog").at(20, "cpu0 sw control R>a")
    for ms in range(21, 99, 2):
        story.at(ms, "cpu0 sw a R>b").at(ms + 1, "cpu0 sw b R>a")
    story.at(100, "cpu1 sw hog R>control").at(110, "cpu1 sw control S>hog")
    arguments = ["--comm=control", *story.write(tmp_path)]
    assert states(*arguments)[0]["throttled_ns"] == throttled_ms * MS
    assert ("--sched-runtime" in run("thread-states", *arguments).out) == bool(throttled_ms)


def test_exits_and_idle_workers_in_trace_cmds_text_of_shifted_states():
    assert intervals(120, given("exit-shifted.txt")) == [("running", MS)]
    assert "preempted" not in dict(intervals(30, given("exit-shifted.txt")))
    assert run("trace-report", given("exit-shifted.txt")).out.startswith("No stall")


@pytest.mark.parametrize("comm, letters, tag", [
    ("job", "S|T", None), ("job", "D|T", None), ("job", "S|D", "stopped"), ("job", "t", "stopped"),
    ("kworker/0:1", "t", "idle")])
def test_states_that_are_printed_as_the_number_of_their_bit(comm, letters, tag):
    def switch(time, prev, state, following):
        return (f"{prev[0]}-{prev[1]} [000] d..2 {time}: sched_switch: prev_comm={prev[0]} "
                f"prev_pid={prev[1]} prev_prio=120 prev_state={state} ==> next_comm={following[0]} "
                f"next_pid={following[1]} next_prio=120\n")
    text = switch(1.0, (comm, 7), letters, ("app", 8)) + switch(2.0, ("app", 8), "S", ("a", 9))
    folded = run("offcpu-fold", stdin="# tracer: nop\n" + text).folded()
    assert folded == ({f"{comm};[unsplit:{tag}]": 1_000_000} if tag else {})


def test_a_second_waking_shows_that_the_thread_slept_again():
    assert intervals(501, given("double-waking.txt"))[:2] == [
        ("uncertain", 800 * MS), ("woken", 20_000)]


def test_switches_that_perf_held_back_for_their_user_stacks_are_refused():
    assert "--no-merge-callchains" in run("lock-report", given("defer-merged.script"), status=1).err
    folded = run("offcpu-fold", given("defer-unmerged.script")).folded()
    assert float(weight_under(folded, "__lll_lock_wait")) == pytest.approx(957e3, rel=.002)


@pytest.mark.parametrize("hz", [10**9, 2 * 10**9])
def test_a_clock_that_is_printed_as_a_count(hz):
    assert "--clock-hz" in run("thread-states", given("integer-clock.txt"), status=1).err
    assert intervals(301, "--clock-hz", hz, given("integer-clock.txt")) == [
        (state, ticks * 10**9 // hz)
        for state, ticks in [("blocked", 300_000), ("woken", 20_000), ("running", 80_000)]]


@pytest.mark.parametrize("name, reason, ms", [
    ("zfs-write-throttle.txt", "disk", 1200), ("i915-fence.txt", "gpu", 1200),
    ("dma-fence.txt", "gpu", 1200), ("binder.txt", "ipc", 1200),
    ("blocked-reason.txt", "disk", 900)])
def test_reasons(name, reason, ms):
    folded = run("offcpu-fold", given(name)).folded()
    assert float(weight_under(folded, f"[blocked:{reason}]")) == pytest.approx(1000 * ms, rel=.001)


@pytest.mark.parametrize("state, waits, us", [
    ("D,blocked", 4, 2_400_000), ("D", 4, 2_400_040), ("2", 4, 2_400_040),
    ("S,blocked", 1, 600_000), ("3,blocked", 5, 3_000_000)])
def test_waits_by_the_kernels_state(state, waits, us):
    arguments = ["offcpu-fold", "--state", state, given("d-state.txt")]
    assert sum(run(*arguments, "--weight=count").folded().values()) == waits
    assert sum(run(*arguments).folded().values()) == us


@pytest.mark.parametrize("flags", [512, 1024, 512 | 1024])
def test_futex_flags_do_not_change_the_operation(tmp_path, flags):
    story = Story("a", "b process=a").at(0, "cpu0 sw idle R>a", "cpu1 sw idle R>b")
    story.at(1, f"b futex {128 | flags} 0x5000 val=2", "cpu1 sw b S>idle")
    story.at(9, f"a futex {129 | flags} 0x5000 val=1", "a futex_exit 1", "cpu1 sw idle R>b")
    story.at(9.1, "b futex_exit 0")
    report = run("lock-report", "--format=json", *story.write(
        tmp_path, recorded="sched_switch sys_enter_futex sys_exit_futex")).json()
    assert [lock["waits"] for lock in report["locks"]] == [1]


def diagnoses(*arguments):
    return run("trace-report", "--format=json", *arguments).json()["diagnoses"]


@pytest.mark.parametrize("name, kind", [
    ("throttle-7.2.ftrace", "throttled"), ("throttle-7.2-stacks.ftrace", "throttled"),
    ("nfs-hung.txt", "disk"), ("zfs-write-throttle.txt", "disk"), ("blocked-reason.txt", "disk"),
    ("i915-fence.txt", "dependency"), ("dma-fence.txt", "dependency")])
def test_what_leads_the_report(name, kind):
    assert diagnoses(given(name))[0]["kind"] == kind


def test_packets_wait_for_a_starved_ksoftirqd():
    first = diagnoses(given("ksoftirqd-starved.txt"))[0]
    assert (first["kind"], first["culprit"]["comm"]) == ("cpu-contention", "exporter")
    assert [thread["comm"] for thread in first["victims"] + first["via"]] == ["api", "ksoftirqd/0"]
    # The first of the five delays is over before anything names `api`.
    assert first["delay_ns"] == pytest.approx(4 * 300 * MS, rel=.001)
    assert "memcg_stat_show" in str(first["culprit"])


@pytest.mark.parametrize("until_ms, kinds", [(1960, ["pinned"]), (680, [])])
def test_a_few_threads_queue_while_whole_cpus_idle(tmp_path, until_ms, kinds):
    story = Story("rank-0", *(f"rank-{n} process=rank-0" for n in range(1, 24)))
    for cpu in range(20):
        story.at(0, f"cpu{cpu} sw idle R>rank-{cpu}").at(2000, f"cpu{cpu} sw rank-{cpu} S>idle")
    story.at(0, "cpu20 sw rank-23 S>idle")
    for cpu in range(2):
        for ms in range(10, until_ms, 20):
            story.at(ms, f"cpu{cpu} sw rank-{cpu} R>rank-{20 + cpu}")
            story.at(ms + 10, f"cpu{cpu} sw rank-{20 + cpu} R>rank-{cpu}")
        story.at(ms + 20, f"cpu{cpu} sw rank-{cpu} R>rank-{20 + cpu}")
        story.at(ms + 21, f"cpu{cpu} sw rank-{20 + cpu} X>rank-{cpu}")
    assert [each["kind"] for each in diagnoses(*story.write(tmp_path))] == kinds


def test_lock_waits_by_the_kernels_state():
    def kinds(*options):
        report = run("lock-report", "--format=json", *options, *incident("mmap-lock")).json()
        return {lock["kind"] for lock in report["locks"]}
    assert kinds("--state=D") == kinds() - kinds("--state=S") != set()
