"""What trace-info finds, and which findings the other commands repeat."""
import pytest
from support.synth import Capture
from support.tools import bundled, run

CASE = """
    0 cpu0 sw a S>idle [main;nap] / 300 cpu0 idle wakes a / 400 cpu0 sw idle R>a
    500 cpu0 sw a S>idle [main;nap] / 1000 cpu1 sw idle R>b
"""
EVENTS = "perf record -e sched:sched_switch,sched:sched_waking"


def info(*arguments):
    return run("trace-info", "--format=json", *arguments).json()


def fixes(*arguments):
    return {finding["id"]: finding["fix"] for finding in info(*arguments)["findings"]}


@pytest.mark.parametrize("style, expected", [
    ({}, {}),
    ({"stacks": False}, {"no-stacks": f"{EVENTS} -a -g"}),
    ({"tasks": ["a"]}, {"no-switch-ins": f"{EVENTS} -g -p 101 --switch-events"}),
    ({"cpus": [0]}, {"no-switch-ins": f"{EVENTS} -g -a"}),
    ({"frequency": 99}, {"subsampled": f"{EVENTS} -g -a"}),
    ({"recorded": "sched_switch"},
     {"no-wakeups": "perf record -e sched:sched_switch -g -a -e sched:sched_wakeup"}),
])
def test_the_fix_is_the_captures_own_line_corrected(tmp_path, style, expected):
    found = fixes(*Capture(CASE, **style).write(tmp_path))
    assert found == {finding: f"{line} -- sleep 1" for finding, line in expected.items()}


def fixes_of_text(tmp_path, line, lines):
    (tmp_path / "text").write_text(f"# cmdline : /usr/bin/perf record {line}\n{lines}")
    return fixes(tmp_path / "text")


def test_added_tracepoints_are_not_left_to_a_global_frequency(tmp_path):
    arguments = Capture("0 a sample [main]", frequency=99).write(tmp_path)
    assert fixes(*arguments) == {"no-switches": "perf record -e cpu-clock -g -a "
                                 "-e sched:sched_switch -e sched:sched_wakeup -- sleep 1"}


def test_the_default_event_keeps_its_frequency(tmp_path):
    lines = ("# event : name = cycles:P, , { sample_period, sample_freq } = 99, freq = 1\n"
             "a 7 1.000000: 1 cycles:P: 401000 main (/a)\n")
    fix = fixes_of_text(tmp_path, "-F 99 a", lines)["no-switches"]
    assert fix.startswith("perf record -e cycles/freq=99/P -e sched:sched_switch ")


@pytest.mark.parametrize("given, larger", [("1", "64M"), ("256M", "512M"), ("65536", "512M"),
                                           ("1G", "2048M")])
def test_the_fix_for_losses_never_shrinks_the_buffers(tmp_path, given, larger):
    lines = "a 7 [000] 1.000000: 1 cycles:\na 7 [000] 1.100000: PERF_RECORD_LOST lost 5\n"
    assert f" -m {larger} " in fixes_of_text(tmp_path, f"-m {given} a", lines)["lost-records"]


@pytest.mark.parametrize("control, kept", [("--control=fd:3", False), ("--control fd:3,4", False),
                                           ("--control=fifo:ctl", True)])
def test_the_fix_names_no_descriptor_of_the_recorders_parent(tmp_path, control, kept):
    lines = "a 7 [000] 1.000000: 1 cycles:\na 7 [000] 1.100000: PERF_RECORD_LOST lost 5\n"
    assert ("control" in fixes_of_text(tmp_path, f"{control} a", lines)["lost-records"]) == kept


def test_a_thinned_counter_of_switches_is_cured_by_the_tracepoint(tmp_path):
    def found(recorded):
        return fixes(*Capture(CASE, recorded=recorded, frequency=4000).write(tmp_path))

    assert "sched:sched_switch" in found("context-switches")["subsampled"]
    assert "sched:sched_switch" in found("context-switches switch-events")["no-stacks"]


def test_one_fix_brings_all_wakeups_of_a_process(tmp_path):
    arguments = Capture(CASE, recorded="sched_switch switch-events", tasks=["a"]).write(tmp_path)
    assert " -e sched:sched_wakeup -a " in fixes(*arguments)["no-wakeups"]


def test_one_line_cures_all_findings_and_is_printed_once(tmp_path):
    arguments = Capture(CASE, recorded="sched_switch", stacks=False).write(tmp_path)
    *warnings, fix = run("offcpu-fold", *arguments).err.splitlines()
    assert [line.split()[-1] for line in warnings] == ["[no-wakeups]", "[no-stacks]"]
    assert fix == "  fix: perf record -e sched:sched_switch -a -e sched:sched_wakeup -g -- sleep 1"


def test_the_line_also_cures_what_the_stacks_lack(tmp_path):
    # w waits for a mutex, and then on a futex that its stack does not explain.
    capture = Capture("""
        thread w / thread h process=w / 0 cpu0 sw idle R>w / 0 cpu1 sw idle R>h
        10 sw w S>idle [pthread_mutex_lock;futex_wait_[k]] / 90 h sched_wakeup w
        100 cpu0 sw idle R>w / 200 sw w S>idle [syscall;futex_wait_[k]] / 200000 h sched_wakeup w
        200010 cpu0 sw idle R>w / 200020 sw w S>idle [do_nanosleep_[k]]""",
                      recorded="sched_switch sched_wakeup", tasks=["w", "h"])
    warnings = run("lock-report", *capture.write(tmp_path)).err
    assert "[no-lock-addresses]" in warnings
    lines = [line for line in warnings.splitlines() if "perf record" in line]
    assert len(lines) == 1
    for option in ("--switch-events", "sched_waking", "--call-graph dwarf"):
        assert lines[0].count(option) == 1
    assert "--user-regs" not in lines[0]  # unwinding needs all the registers

    # This thread waits inside the C library, which has no frame pointers.
    warnings = run("offcpu-fold", "--comm", "stats-writer", "--reason", "futex",
                   *bundled("task.data")).err
    (line,) = (line for line in warnings.splitlines() if "perf record" in line)
    assert "[shallow-stacks]" in warnings
    assert line.count("--switch-events") == line.count("--call-graph dwarf") == 1


def test_commands_print_only_what_affects_them(tmp_path):
    stackless = Capture(CASE, stacks=False).write(tmp_path)
    assert run("thread-states", *stackless).err == ""
    unwoken = Capture(CASE, recorded="sched_switch").write(tmp_path)
    assert run("offcpu-fold", "--no-state", *unwoken).err == ""
    assert "100% of the off-CPU time" in run("offcpu-fold", *unwoken).err


def test_the_plain_recording_of_one_command_gets_one_warning():
    result = run("offcpu-fold", "-K", *bundled("task.data"))
    folded = result.folded()
    share = 100 * sum(us for stack, us in folded.items() if "[uncertain" in stack) / sum(
        folded.values())
    warning, fix = result.err.splitlines()
    assert f"{float(share):.1f}%" in warning and "--switch-events" in fix


def test_strict_trips_but_still_writes():
    assert run("thread-states", "--strict", "-q", *bundled("task.data"), status=3).out
    assert "no-switch-ins" in run("trace-info", "--strict", *bundled("task.data"), status=3).out


@pytest.mark.parametrize("name", ["waits.data", "waits.script.zst", "before-1.data"])
def test_a_healthy_real_capture_is_silent(name):
    assert run("thread-states", "--strict", *bundled(name)).err == ""
    assert run("offcpu-fold", "--strict", "-K", "-u", *bundled(name)).err == ""


@pytest.mark.parametrize("name, finding", [("lost", "lost-records"), ("killed", "truncated")])
def test_damage_in_real_captures(name, finding):
    assert finding in fixes(*bundled(f"{name}.data"))
    assert run("thread-states", *bundled(f"{name}.data")).err.count(f"[{finding}]") == 1


def test_warnings_name_their_capture_when_there_are_several():
    task, healthy = bundled("task.data")[-1], bundled("waits.data")[-1]
    assert f"warning: {task}: switch-ins" in run("thread-states", healthy, task).err


def test_subsampled_switches_are_refused(tmp_path):
    arguments = Capture(CASE, frequency=99).write(tmp_path)
    result = run("offcpu-fold", *arguments, status=1)
    assert "subsampled" in result.err and result.out == ""
    assert "offcpu-fold" not in info(*arguments)["commands"]


def test_the_report(tmp_path):
    arguments = Capture(CASE).write(tmp_path)
    report = info(*arguments)
    assert [(e["name"], e["samples"], e["per_second"]) for e in report["events"]] == [
        ("sched:sched_switch", 4, 4000), ("sched:sched_waking", 1, 1000)]
    assert (report["duration_ns"], report["lost_records"], report["scope"]) == (10**6, 0, "system")
    assert "critical-path" in report["commands"] and "oncpu-fold" not in report["commands"]
    assert [one["file"] for one in info(*arguments, arguments[-1])] == [str(arguments[-1])] * 2
    assert run("trace-info", "--format=tsv", *arguments).tsv()[0]["samples"] == "4"
    text = run("trace-info", *arguments)
    assert "x86_64" in text.out and "Findings   none" in text.out and text.err == ""


def test_text_without_timestamps_gives_samples_but_no_waits():
    text = ("a 7 sched:sched_switch: prev_comm=a prev_pid=7 prev_prio=120 prev_state=S ==> "
            "next_comm=b next_pid=8 next_prio=120\n")
    assert "no timestamps" in run("offcpu-fold", stdin=text, status=1).err
