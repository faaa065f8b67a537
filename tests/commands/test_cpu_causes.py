"""Why threads were runnable: throttling, pinning, neighbours, interrupts and cgroups."""
import pytest
from support.scene import finding_ids
from support.stories import MS, Story
from support.tools import TESTDATA, bundled, incident, run, truth, weight_under

REFILL = "cpu1 idle timer_expires sched_cfs_period_timer"


def rows(*arguments):
    return {row["comm"]: row for row in run("thread-states", "--format=json", *arguments).json()}


def throttling(*arguments):
    return run("thread-states", "--throttling", "--format=json", *arguments).json()


def counted_ns(name, folder="incidents"):
    units = {"throttled_usec": 1000, "throttled_time": 1}
    return max(n * units.get(key, 0) for (_, key), n in truth(name, folder).items())


@pytest.mark.parametrize("name, tolerance", [
    ("throttle", .15), ("throttle-monotonic", .1), ("throttle-bystander", .1)])
def test_a_busy_thread_is_throttled_as_long_as_its_cgroup(name, tolerance):
    worker = rows(*incident(name))["api-worker"]
    assert worker["throttled_ns"] == pytest.approx(counted_ns(name), rel=tolerance)
    assert worker["cgroup"] == "/api"


@pytest.mark.parametrize("name", ["throttle", "throttle-bystander", "throttle-wide"])
def test_throttling_by_cgroup_and_cpu_matches_the_kernels_count(name):
    listed = throttling(*incident(name))
    assert sum(row["throttled_ns"] for row in listed) == pytest.approx(counted_ns(name), rel=.02)
    assert {(row["cgroup"], row["periods"]) for row in listed} == {
        ("/api", truth(name)["/api/cpu.stat", "nr_throttled"])}


@pytest.mark.parametrize("name, cgroup, period_ms", [
    ("short-period", "/api", 10), ("nested", "/pod", 100),
    ("bursts", None, None), ("one-process", None, None), ("unreached", "/d", 100),
    ("v1/nested", "/pod", 100)])
def test_other_quotas(name, cgroup, period_ms):
    capture = TESTDATA / "quotas" / f"{name}.data"
    listed = throttling("--kallsyms", capture.parent / "kallsyms", capture)
    assert sum(row["throttled_ns"] for row in listed) == pytest.approx(
        counted_ns(name, "quotas"), rel=.2)
    assert {row["cgroup"] for row in listed} == {cgroup}
    assert listed[0]["period_ns"] == (period_ms and pytest.approx(period_ms * MS, rel=.05))


@pytest.mark.parametrize("name", [
    "neighbours", "affinity", "inversion", "tail", "softirq", "flock"])
def test_no_quota_no_throttling(name):
    assert throttling(*incident(name)) == []


def test_a_bystander_is_not_blamed():
    arguments = ["--comm", "api-worker", *incident("throttle-bystander")]
    folded = run("offcpu-fold", "--causes", "--precise", *arguments).folded()
    total = sum(folded.values())
    assert weight_under(folded, "[behind:bystander]") < total / 10
    assert weight_under(folded, "[throttled:/api]") > total * 0.8
    assert total == sum(run("offcpu-fold", "--precise", *arguments).folded().values())
    path = run("critical-path", "--format=json", *arguments).json()
    assert path["throttled_ns"] == 1000 * weight_under(folded, "[throttled:/api]")
    assert (path["cpu_occupants"][0]["comm"], path["cpu_occupants"][0]["cgroup"]) == (None, "/api")


def test_neighbours_and_pinning():
    path = run("critical-path", "--format=json", "--cgroup", "web", *incident("neighbours")).json()
    assert path["cgroups_in_front"][0]["cgroup"] == "/batch"
    assert "encode_video" in path["cpu_occupants"][0]["site"]
    pinned = rows(*incident("affinity"))["pinned-a"]
    assert pinned["idle_cpu_ns"] > .8 * truth("affinity")["pinned-a", "runnable_ns"]
    text = run("thread-states", *incident("affinity")).out
    assert "shares CPU 1 with pinned-b while CPU 0 idles" in text and "taskset" in text


def test_interrupts_and_memory():
    cruncher = rows(*incident("softirq"))["cruncher"]
    assert cruncher["interrupted_ns"] == pytest.approx(310 * MS, rel=.25)
    assert "NET_RX softirq" in run("thread-states", *incident("softirq")).out
    folded = run("offcpu-fold", "--comm", "cache-filler", *incident("memory-high")).folded()
    assert float(weight_under(folded, "[blocked:memory]")) == pytest.approx(1281e3, rel=.1)


def test_nested_interrupts_count_once_and_a_lost_exit_not_at_all(tmp_path):
    story = Story().at(0, "sw idle R>app").at(1, "app softirq_entry 3").at(2, "app irq_entry 9 eth")
    story.at(3, "app irq_exit 9").at(5, "app softirq_exit 3").at(6, "app softirq_entry 3")
    story.at(16, "app softirq_entry 1").at(17, "app softirq_exit 1").at(20, "sw app S>idle")
    assert rows(*story.write(tmp_path))["app"]["interrupted_ns"] == 5 * MS


def test_samples_estimate_interrupts_but_not_of_the_threads_own_packets(tmp_path):
    softirq = "do_softirq_[k];net_rx_action_[k];process_backlog_[k]"
    story = Story().at(0, "sw idle R>app").at(1, "app sample [main;work]")
    story.at(2, f"app sample [main;asm_common_interrupt_[k];{softirq}]").at(
        3, f"app sample [main;__dev_queue_xmit_[k];__local_bh_enable_ip_[k];{softirq}]")
    assert rows(*story.at(9, "sw app S>idle").write(tmp_path))["app"]["interrupted_ns"] == MS


def busy_cpu(lateness, periods=8, timers=True, cgroup="/api"):
    """`api` runs for 20 ms, then `other` until `lateness(period)` ms after the period's end."""
    story = Story(f"api cgroup={cgroup}", "other cgroup=/logs").at(0, "cpu0 sw idle R>api")
    for period in range(periods):
        story.at(100 * period + 20 + 50 * (lateness(period - 1) > 20), "cpu0 sw api R>other")
        story.at(100 * (period + 1), *[REFILL] * timers)
        story.at(100 * (period + 1) + lateness(period), "cpu0 sw other R>api")
    return story.at(100 * periods + 60, "cpu0 sw api S>other")


@pytest.mark.parametrize("form", [{}, {"text": True}])
def test_waits_that_end_at_refills_are_throttling(tmp_path, form):
    arguments = busy_cpu(lambda _: 1).write(tmp_path, form)
    assert rows(*arguments)["api"]["throttled_ns"] == 8 * 80 * MS
    assert "maybe-throttled" not in finding_ids(run("thread-states", "--comm=api", *arguments))


@pytest.mark.parametrize("lateness", [lambda _: 40, lambda period: 1 if period == 3 else 45,
                                      lambda period: 1 if period % 4 == 0 else 45])
def test_waits_that_end_at_other_times_are_not(tmp_path, lateness):
    story = Story("api cgroup=/api", "other cgroup=/logs").at(0, "cpu0 sw idle R>api")
    for period in range(1, 9):
        end = 200 * period + lateness(period)
        story.at(end - 80, "cpu0 sw api R>other").at(end, "cpu0 sw other R>api")
        story.at(200 * period - 100, REFILL).at(200 * period, REFILL)
    assert rows(*story.at(1700, "cpu0 sw api S>other").write(tmp_path))["api"]["throttled_ns"] == 0


def test_one_wait_that_ends_at_a_refill_only_casts_doubt(tmp_path):
    result = run("thread-states", "--comm=api", *busy_cpu(lambda _: 1, 1).write(tmp_path))
    assert "or throttled" in result.out and "record for longer" in result.err


@pytest.mark.parametrize("cgroup, is_open", [("/api", True), ("/", False)])
def test_without_timers_a_busy_cpu_leaves_it_open(tmp_path, cgroup, is_open):
    arguments = busy_cpu(lambda _: 1, timers=False, cgroup=cgroup).write(tmp_path)
    result = run("thread-states", "--comm=api", *arguments)
    assert ("maybe-throttled" in finding_ids(result)) == is_open
    assert ("timer:hrtimer_expire_entry" in result.err) == is_open


@pytest.mark.parametrize("options", [
    {}, {"tasks": ["api"], "recorded": "sched_switch switch-events"}])
def test_a_cpu_left_idle_by_a_runnable_thread(tmp_path, options):
    arguments = Story().at(0, "sw idle R>api").at(20, "sw api R>idle").at(
        100, "sw idle R>api").at(110, "sw api S>idle").write(tmp_path, **options)
    assert rows(*arguments)["api"]["throttled_ns"] == 80 * MS
    assert "no-cgroups" in finding_ids(run("thread-states", *arguments))
    assert "[throttled] 80000" in run("offcpu-fold", "--causes", *arguments).out


@pytest.mark.parametrize("times, idle_ms, throttled_ms", [(3, 30, 90), (2, 30, 0), (3, 8, 0)])
def test_a_cpu_that_passes_a_queued_thread_over_must_do_so_often(tmp_path, times, idle_ms,
                                                                 throttled_ms):
    story = Story().at(0, "sw idle R>other")
    for start in range(0, 100 * times, 100):
        story.at(start + 1, "other wakes api").at(start + 2, "sw other S>idle")
        story.at(start + 2 + idle_ms, "sw idle R>api").at(start + 50, "api wakes other")
        story.at(start + 50, "sw api S>other")
    assert rows(*story.write(tmp_path))["api"]["throttled_ns"] == throttled_ms * MS


def test_a_slow_wakeup_of_an_idle_cpu_or_a_migration_is_no_throttling(tmp_path):
    story = Story().at(0, "cpu0 sw app S>idle", "cpu1 sw idle R>hog")
    story.at(1, "hog wakes app target=0").at(200, "cpu0 sw idle R>app")
    story.at(201, "cpu0 sw app R>mover").at(202, "cpu0 sw mover S>idle")
    assert rows(*story.at(300, "cpu1 sw hog R>app").write(tmp_path))["app"]["throttled_ns"] == 0


@pytest.mark.parametrize("priority, throttled_ms", [(120, 50), (10, 0)])
def test_real_time_throttling(tmp_path, priority, throttled_ms):
    story = Story("control prio=50", f"other prio={priority}").at(0, "sw idle R>control")
    story.at(950, "sw control R>other").at(1000, "sw other R>control")
    story.at(1100, "sw control S>other")
    assert rows(*story.write(tmp_path))["control"]["throttled_ns"] == throttled_ms * MS


def test_only_the_time_in_which_another_cpu_idled_is_counted_so(tmp_path):
    story = Story().at(0, "cpu0 sw app R>hog", "cpu1 sw idle R>other").at(3, "cpu1 sw other S>idle")
    story.at(5, "cpu1 sw idle R>other").at(9, "cpu0 sw hog S>app")
    assert rows(*story.write(tmp_path))["app"]["idle_cpu_ns"] == 2 * MS
    some = story.write(tmp_path, tasks=["app"], recorded="sched_switch switch-events")
    assert rows(*some)["app"]["idle_cpu_ns"] is None


@pytest.mark.parametrize("turns", [24, 240])
def test_many_turns_in_one_wait_are_added_up_exactly(tmp_path, turns):
    story = Story().at(0, "sw idle R>app")
    step = 24 / turns
    for wait in range(4):
        story.at(100 * wait + 1, "sw app R>long").at(100 * wait + 99, "sw long R>app")
        for turn in range(turns):
            story.at(100 * wait + 2 + 4 * turn * step, "sw long R>short")
            story.at(100 * wait + 2 + (4 * turn + 1) * step, "sw short R>long")
    folded = run("offcpu-fold", "--causes", "--comm=app", *story.write(tmp_path)).folded()
    assert weight_under(folded, "[behind:short]") == 4 * 24_000
    assert weight_under(folded, "[behind:long]") == 4 * 74_000


@pytest.mark.parametrize("hog_ms, is_named", [(1, True), (0, False)])
def test_in_a_crowd_only_a_thread_with_a_fair_share_is_named(tmp_path, hog_ms, is_named):
    story, turn = Story().at(0, "sw app R>t0"), 1 + hog_ms
    for n in range(300):
        story.at(n * turn + 1, f"sw t{n} S>hog").at((n + 1) * turn, f"sw hog R>t{n + 1}")
    arguments = ["--comm=app", *story.at(300 * turn, "sw t300 S>app").write(tmp_path)]
    folded = run("offcpu-fold", "--causes", *arguments).folded()
    assert weight_under(folded, "[behind:hog]") == 300_000 * hog_ms
    assert sum(folded.values()) == 300_000 * turn
    assert {weight for stack, weight in folded.items() if "[behind:t" in stack} == {1000}
    assert ("behind" in run("thread-states", *arguments).out) == is_named


POD = ("/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod3f2a9c1e_0b7d_4c1a_9e55_"
       "0123456789ab.slice/cri-containerd-" + "8d1b07aa52c4" + "0" * 52 + ".scope")


@pytest.mark.parametrize("form", [{}, {"text": True}])
@pytest.mark.parametrize("path, short", [
    (POD, "pod 3f2a9c1e container 8d1b07aa52c4"),
    ("/docker/8d1b07aa52c4" + "f" * 52, "docker 8d1b07aa52c4"),
    ("/system.slice/nginx.service", "nginx.service"), ("/a/b", "/a/b")])
def test_cgroups_select_root_and_group(tmp_path, form, path, short):
    story = Story(f"a cgroup={path}", f"b cgroup={path}", "c cgroup=/other").at(0, "sw a R>b")
    arguments = story.at(1, "sw b R>c").at(3, "sw c S>a").at(7, "sw a S>b").write(tmp_path, form)
    assert set(rows("--cgroup", "^/other$", *arguments)) == {"c"}
    sums = run("thread-states", "--by=cgroup", "--format=json", *arguments).json()
    assert [(row["cgroup"], row["threads"], row["running_ns"]) for row in sums] == [
        (path, 2, 5 * MS), ("/other", 1, 2 * MS)]
    assert f"\n{short} " in run("thread-states", "--by=cgroup", *arguments).out
    folded = run("offcpu-fold", "--root=cgroup", *arguments).out
    assert f"{path};a;[runnable:preempted] 3000" in folded
    groups = run("wait-hist", "--by=cgroup", "--of=preempted", "--format=json", *arguments).json()
    assert [(group["key"], group["count"]) for group in groups["groups"]] == [(path, 2)]


@pytest.mark.parametrize("command, option", [
    ("thread-states", "--by=cgroup"), ("offcpu-fold", "--root=cgroup"),
    ("wait-hist", "--by=cgroup"), ("trace-report", "--cgroup=x")])
def test_cgroups_that_were_not_recorded(command, option):
    assert "--all-cgroups" in run(command, option, *bundled("waits.data"), status=1).err


def test_sums_by_process_and_name():
    arguments = ["--format=json", *incident("affinity")]
    both = [row for row in run("thread-states", *arguments).json() if row["comm"][:7] == "pinned-"]
    process, = run("thread-states", "--by=pid", "--comm=pinned", *arguments).json()
    assert (process["pid"], process["tid"], process["threads"]) == (both[0]["pid"], None, 2)
    assert process["idle_cpu_ns"] == sum(row["idle_cpu_ns"] for row in both)


def test_a_repeated_pattern_adds_and_a_repeated_time_is_refused():
    assert set(rows("--comm=^hog-a", "--comm=^hog-b", *bundled("waits.data"))) == {"hog-a", "hog-b"}
    assert "twice" in run("thread-states", "--time=+0,+1", "--time=+1,+2", status=2).err
