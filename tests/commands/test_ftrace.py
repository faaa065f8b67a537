"""ftrace text: the kernel's trace file, trace-cmd report, and systrace pages."""
import csv
import gzip
import lzma
import re
import zlib

import pytest
from support.tools import TESTDATA, run

FOLDER = TESTDATA / "ftrace"
STATES = ("running", "woken", "preempted", "blocked", "unsplit", "uncertain")
IDLE, APP, DB = ("<idle>", 0), ("app", 12), ("db", 13)


def real(name):
    return lzma.decompress((FOLDER / f"{name}.xz").read_bytes()).decode()


def line(time, task, rest, cpu=0, flags="d..2."):
    """The time is in µs."""
    return f"{task[0]:>16}-{task[1]:<7} [{cpu:03}] {flags} {100 + time / 1e6:12.6f}: {rest}\n"


def switch(time, prev, state, following, **keys):
    return line(time, prev, f"sched_switch: prev_comm={prev[0]} prev_pid={prev[1]} prev_prio=120 "
                f"prev_state={state} ==> next_comm={following[0]} next_pid={following[1]} "
                "next_prio=120", **keys)


def wake(time, waker, wakee, target=0, **keys):
    return line(time, waker, f"sched_waking: comm={wakee[0]} pid={wakee[1]} prio=120 "
                f"target_cpu={target:03}", **keys)


def stack(time, task, frames, what="<stack trace>", **keys):
    return line(time, task, what, **keys) + "".join(f" => {frame}\n" for frame in frames)


def one_wait(app=APP, waker=DB, state="S", **keys):
    return (switch(0, app, state, waker) + wake(300, waker, app, **keys)
            + switch(320, waker, "S", app))


def rows(*arguments, stdin=b""):
    return run("thread-states", "--format", "tsv", *arguments, stdin=stdin).tsv()


def times(text):
    """{tid: {state: µs}}, without zeros."""
    return {int(row["tid"]): {s: int(row[f"{s}_ns"]) / 1000
                              for s in STATES if row[f"{s}_ns"] != "0"}
            for row in rows(stdin=text)}


def first_wait(text, tid=12):
    return next(row for row in rows("--intervals", "-t", tid, stdin=text))


def info(text):
    return run("trace-info", "--format", "json", stdin=text).json()


def finding_ids(text):
    return {finding["id"] for finding in info(text)["findings"]}


ONE_WAIT = {12: {"blocked": 300, "woken": 20}, 13: {"running": 320}}


class TestRealCaptures:
    def test_ftrace_and_perf_agree_on_one_run(self):
        ours = {row["tid"]: row for row in rows(FOLDER / "ftrace.report.xz")}
        workload = rows("-p", 378, "--comm", "^[^w]|waiter", FOLDER / "ftrace-twin.data")
        assert len(workload) == 12
        for theirs in workload:
            for count in "voluntary", "involuntary":
                assert ours[theirs["tid"]][count] == theirs[count]
        # Not thread by thread: the guest once stalled for 29 ms between the two tools' probes.
        for column in (f"{state}_ns" for state in STATES):
            assert sum(int(ours[row["tid"]][column]) for row in workload) == pytest.approx(
                sum(int(row[column]) for row in workload), 0.03)

    def test_kernel_stacks_alone_do_not_rule_out_a_mutex(self):
        """`waiter` and `stats-reader` wait for mutexes, and the main thread joins the others."""
        result = run("lock-report", FOLDER / "tracefs-stacks.txt.xz")
        assert "[unexplained-futex]" in result.err
        for thread in "waiter", "stats-reader":
            assert re.search(rf"futex +{thread} .* may be a lock", result.out)

    def test_a_path_reaches_the_backend(self):
        folded = run("critical-path", "--comm", "^client$", "--format", "folded",
                     FOLDER / "tracefs-stacks.txt.xz").folded()
        slept = sum(us for path, us in folded.items()
                    if ";backend;" in path and path.endswith("[blocked:sleep]"))
        assert 5 * 40_000 <= slept <= 5 * 45_000

    @pytest.mark.parametrize("name, truth", [
        ("forms.txt", "forms"), ("forms-latency.txt", "forms"), ("forms-fields.txt", "forms"),
        ("forms-l.report", "forms"), ("forms-R.report", "forms"),
        ("one-program.report", "one-program")])
    def test_each_form_gives_the_kernels_own_counts(self, name, truth):
        ours = {row["tid"]: row for row in rows(FOLDER / f"{name}.xz")}
        with (FOLDER / f"{truth}.truth").open() as lines:
            for known in csv.DictReader(lines, delimiter="\t"):
                row = ours[known["tid"]]
                # A thread counts its switches shortly before it exits.
                assert 0 <= int(row["voluntary"]) - int(known["voluntary"]) <= 3
                assert row["uncertain_ns"] == "0"
                if known["comm"].startswith("hog"):
                    assert int(row["running_ns"]) == pytest.approx(int(known["running_ns"]), 0.03)

    @pytest.mark.parametrize("name", ["forms.txt", "forms-l.report"])
    def test_stacks_show_the_sleeps_and_timers_end_them(self, name):
        naps = run("offcpu-fold", "--comm", "^sleeper$", "--reason", "sleep", "--state", "blocked",
                   "--weight", "count", FOLDER / f"{name}.xz").folded()
        assert sum(naps.values()) == 21  # 20 naps, and one sleep to warm the cache
        assert not any("trace" in frames for frames in naps)
        waits = rows("--intervals", "--comm", "^sleeper$", FOLDER / f"{name}.xz")
        assert sum(row["state"] == "blocked" and not row["waker_tid"] for row in waits) >= 20

    def test_kernel_stacks_alone_make_no_kernel_thread(self):
        names = {row["comm"] for row in rows("-k", stdin=real("forms.txt"))}
        assert "rcu_preempt" in names and not names & {"sleeper", "bash"}

    @pytest.mark.parametrize("name", ["forms.txt", "forms-fields.txt", "forms-l.report",
                                      "forms-R.report"])
    def test_futex_calls_and_block_requests(self, name):
        assert "55c0e54260e0" in run("lock-report", "--format", "json", stdin=real(name)).out
        requests = run("wait-hist", "--of", "block-io", "--format", "json", stdin=real(name)).json()
        assert requests["groups"][0]["count"] == real(name).count(" block_rq_issue:")

    @pytest.mark.parametrize("name", ["others.txt", "others.report", "others-R.report"])
    def test_every_line_is_read(self, name):
        text = real(name)
        counts = {event["name"].split(":")[-1]: event["samples"] for event in info(text)["events"]}
        assert len(counts) == 17 and "skipped-lines" not in finding_ids(text)
        assert counts == {event: len(re.findall(rf"\d: {event}:", text)) for event in counts}

    @pytest.mark.parametrize("name", ["overwritten.txt", "overwritten.report"])
    def test_until_the_last_cpu_starts_nothing_is_called_blocked(self, name):
        text = real(name)
        assert info(text)["lost_records"] == 697 + 200  # as trace-cmd counted them
        start = max(float(re.search(rf"\[00{cpu}\] \S+ +([\d.]+):", text)[1]) for cpu in (0, 1))
        early = {row["state"] for row in rows("--intervals", stdin=text)
                 if int(row["start_ns"]) < start * 1e9 - 1000}
        assert early == {"running", "uncertain"}

    @pytest.mark.parametrize("name", ["full.txt", "lost.txt"])
    def test_a_buffer_that_stopped_or_overflowed(self, name):
        assert "lost-records" in finding_ids(real(name))

    @pytest.mark.parametrize("name, scope", [
        ("one-cpu.txt", "some-cpus"), ("one-program.report", "tasks"), ("ftrace.report", "system"),
        ("lost.txt", "system")])
    def test_scope(self, name, scope):
        assert info(real(name))["scope"] == scope

    def test_hidden_addresses_have_their_own_cure(self):
        assert "hash-ptr" in run("thread-states", stdin=real("forms.txt")).err


class TestLines:
    @pytest.mark.parametrize("name", [
        "a b", "kworker/0:1-ev", "a-1", "<...>", "x [001]", "(1)", "a-1 [000] 1.0:", "# x", "<?xml",
        "größe", "CPU:0 [LOST 1"])
    def test_any_name(self, name):
        text = one_wait(app=(name, 12), waker=(name, 13))
        assert times(text) == ONE_WAIT
        assert first_wait(text)["comm"] == first_wait(text)["waker"] == name

    @pytest.mark.parametrize("name", ["(sd-pam)", "a b", "a:1", "kworker/u8:1"])
    def test_any_name_as_trace_cmd_prints_it(self, name):
        app, waker = (name, 12), (name, 13)
        text = (line(0, app, f"sched_switch:   {name}:12 [120] S ==> {name}:13 [120]")
                + line(300, waker, f"sched_waking:   {name}:12 [120] CPU:000")
                + line(320, waker, f"sched_switch:   {name}:13 [120] S ==> {name}:12 [120]"))
        assert times(text) == ONE_WAIT
        assert first_wait(text)["comm"] == first_wait(text)["waker"] == name

    def test_a_thread_that_never_switches_is_named_by_its_column(self):
        text = switch(0, APP, "S", IDLE) + wake(300, DB, APP, cpu=1) + switch(320, IDLE, "R", APP)
        assert first_wait(text)["waker"] == "db"
        assert first_wait(text.replace("      db-", "   <...>-"))["waker"] == "[unknown]"
        assert first_wait(re.sub("(?m)^(?=.)", "other: ", text))["waker"] == "db"

    def test_the_column_does_not_rename_a_thread(self):
        assert first_wait(one_wait().replace("      db-", "   later-"))["waker"] == "db"

    @pytest.mark.parametrize("column, pid", [
        ("(     10) ", "10"), ("(-------) ", "-1"), ("", "-1")])
    def test_tgid(self, column, pid):
        text = one_wait().replace("[000]", column + "[000]")
        assert rows("-t", 12, stdin=text)[0]["pid"] == pid

    @pytest.mark.parametrize("flags, waker", [
        ("d..3", "13"), ("dN.3.", "13"), ("d.h3", ""), ("dNH3.", ""), ("d.s3.", ""), ("d.Z1", ""),
        ("D..3.", "13"), ("d.Lh211", "")])
    def test_an_interrupt_is_no_waker(self, flags, waker):
        assert first_wait(one_wait(flags=flags))["waker_tid"] == waker

    @pytest.mark.parametrize("flags, waker", [("0x1", "13"), ("0x9", ""), ("0x11", "")])
    def test_flags_as_a_number(self, flags, waker):
        text = one_wait(flags="FLAGS").replace(" FLAGS", "-" + flags).replace(" d..2.", "-0x1")
        assert first_wait(text)["waker_tid"] == waker

    @pytest.mark.parametrize("flags", ["", "...."], ids=["none", "made-up"])
    def test_wakers_are_in_doubt_without_flags(self, flags):
        text = one_wait().replace("d..2.", flags)
        assert times(text) == ONE_WAIT
        assert "[unknown-wakers]" in run("critical-path", "-t", 12, stdin=text).err
        assert "[unknown-wakers]" not in run("critical-path", "-t", 12, stdin=one_wait()).err

    @pytest.mark.parametrize("name, number, state", [
        ("app", 0, "preempted"), ("app", 1, "blocked"), ("app", 2, "blocked"),
        ("app", 128, "blocked"), ("app", 130, "blocked"), ("app", 1026, "blocked"),
        ("app", 256, "preempted"), ("app", 512, "preempted"), ("app", 1024, "preempted"),
        ("app", 4096, "preempted"), ("cpuhp/1", 64, "blocked"), ("cpuhp/1", 512, "blocked")])
    def test_numeric_states(self, name, number, state):
        assert first_wait(one_wait(app=(name, 12), state=number))["state"] == state

    def test_64_was_once_dead_and_130_is_a_disk_wait(self):
        assert times(switch(0, IDLE, 0, APP) + switch(5, APP, 64, DB) + switch(9, DB, 1, IDLE))[
            12] == {"running": 5}
        waits = [run("offcpu-fold", "-t", 12, stdin=one_wait(state=s)).out for s in (130, "D", "I")]
        assert waits[0] == waits[1] != waits[2]

    def test_the_idle_task_asleep_shows_shifted_states(self):
        text = switch(0, IDLE, "S", APP) + switch(5, APP, "S", DB) + switch(9, DB, "D", APP)
        assert times(text)[12] == {"running": 5, "preempted": 4}

    @pytest.mark.parametrize("change", [
        lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text, str.rstrip,
        lambda text: re.sub(" +", " ", text), lambda text: text.replace("\n", "\n\n"),
        lambda text: text.replace("\n", "\n^C"), lambda text: gzip.compress(text.encode()),
        lambda text: "capturing trace... done\nTRACE:\n# tracer: nop\n" + text,
        lambda text: text.replace(": sched", ": (+300)   sched"),
        lambda text: "version = 6\nCPU 1 is empty\ncpus=2\n" + text,
        lambda text: line(0, APP, "tracing_mark_write: two") + "lines\n" + text,
        lambda text: line(0, APP, "schedule <-do_wait") + text,
        lambda text: '<!DOCTYPE html>\n<script>go()</script><script class="trace-data">{}</script>'
                     f'<script class="trace-data" type="application/text">\n{text}</script></html>',
        lambda text: '<html><script>\nvar linuxPerfData = "\\\n'
                     + text.replace("\n", "\\n\\\n")[:-2] + '";\n</script>'])
    def test_the_same_trace_saved_otherwise(self, change):
        text = change(one_wait())
        assert times(text) == ONE_WAIT and finding_ids(text) == {"no-stacks"}

    @pytest.mark.parametrize("tail, finding, place", [
        ("oops\n", "skipped-lines", "line 4"),
        (switch(400, APP, "S", DB)[:90], "truncated", "line 4"),
        (switch(1, APP, "S", DB), "out-of-order", "1 events")])
    def test_damage(self, tail, finding, place):
        warnings = run("thread-states", stdin=one_wait() + tail).err
        assert re.search(rf"{place}.*\[{finding}\]", warnings)


class TestStacks:
    @pytest.mark.parametrize("frames", [
        ["schedule", "pipe_read"], ["schedule+0x27/0xf0", "pipe_read+0x1/0x2 [mod]"],
        ["trace_event_raw_event_sched_switch <ffffffff81000000>", "schedule <ffffffff81000010>",
         "pipe_read (ffffffff81000020)", "0xffffffffffffffff"]])
    def test_a_stack_finds_its_event_past_other_cpus_and_interrupts(self, frames):
        text = (switch(0, APP, "S", IDLE) + switch(1, IDLE, "R", DB, cpu=1)
                + line(1, APP, "irq_handler_exit: irq=1 ret=handled", flags="d.h1.")
                + stack(1, APP, ["handle_irq"], flags="d.h1.") + stack(2, APP, frames)
                + stack(2, APP, ["/lib/libc.so[+0x10]", "<00007f0000000020>"], "<user stack trace>")
                + wake(300, DB, APP, cpu=1) + switch(300, IDLE, "R", APP))
        assert run("offcpu-fold", "-t", 12, stdin=text).folded() == {
            "app;[unknown];[libc.so];pipe_read_[k];schedule_[k];[blocked:pipe]": 300}

    def test_a_stack_after_a_loss_belongs_to_no_earlier_event(self):
        text = (switch(0, APP, "S", IDLE) + "CPU:0 [LOST 1 EVENTS]\n" + stack(2, DB, ["other"])
                + switch(300, IDLE, "R", APP))
        assert "other" not in run("offcpu-fold", stdin=text).out


def handoffs(count, start=0, cpu=0):
    return "".join(one for n in range(count) for one in (
        switch(start + 20 * n, APP, "R", DB, cpu=cpu),
        switch(start + 20 * n + 10, DB, "R", APP, cpu=cpu)))


class TestMissingEvents:
    WORKER, HOG = ("worker", 20), ("hog", 21)

    @pytest.mark.parametrize("notice, count", [
        ("CPU:1 [LOST 9 EVENTS]", 9), ("CPU:1 [LOST EVENTS]", 1), ("CPU:1 [9 EVENTS DROPPED]", 9),
        ("CPU:1 [EVENTS DROPPED]", 1)])
    def test_a_loss_begins_at_its_cpus_last_event(self, notice, count):
        text = (switch(0, IDLE, "R", self.WORKER, cpu=1) + one_wait() + f"{notice}\n"
                + switch(500, self.HOG, "S", IDLE, cpu=1))
        assert times(text)[12] == {"uncertain": 320, "running": 180}
        assert info(text)["lost_records"] == count

    @pytest.mark.parametrize("header", [
        "# entries-in-buffer/entries-written: 4/9   #P:2\n", "##### CPU 1 buffer started ####\n"])
    def test_overwritten_buffers_start_at_different_times(self, header):
        text = one_wait() + switch(310, self.HOG, "S", IDLE, cpu=1).replace("000310", "000400")
        assert times(text)[12] == {"blocked": 300, "woken": 20, "running": 80}
        assert times(header + text)[12] == {"uncertain": 320, "running": 80}

    @pytest.mark.parametrize("occupant, is_missing", [(IDLE, True), (HOG, False)])
    def test_a_wakeup_that_an_idle_cpu_never_answers(self, occupant, is_missing):
        text = (switch(0, self.WORKER, "S", occupant, cpu=1) + wake(10, APP, self.WORKER, target=1)
                + switch(60_000, APP, "S", IDLE))
        assert ("lost-records" in finding_ids(text)) == is_missing
        assert "lost-records" not in finding_ids(text.replace("100.060000", "100.040000"))

    @pytest.mark.parametrize("evidence", [
        wake(10, APP, WORKER, target=1) + wake(20, APP, WORKER, target=1),
        switch(20, APP, "S", HOG)], ids=["woken-twice", "on-two-cpus"])
    def test_a_busy_cpu_that_falls_silent(self, evidence):
        text = switch(0, self.WORKER, "S", self.HOG, cpu=1) + evidence
        assert "lost-records" in finding_ids(text)

    def test_a_cpu_that_starts_late_without_a_header(self):
        text = (wake(10, APP, self.WORKER, target=1) + wake(20, APP, self.WORKER, target=1)
                + switch(30, self.HOG, "S", IDLE, cpu=1))
        assert "in use before 100.00003" in run("thread-states", stdin=text).err

    def test_a_pid_filter_hides_the_bystanders(self):
        text = "".join(switch(20 * n, ("other", 30 + n), "R", APP)
                       + switch(20 * n + 10, APP, "R", ("other", 40 + n)) for n in range(4))
        found = times(text)
        assert found[12] == {"running": 40, "preempted": 30}
        assert not found.keys() & {31, 32, 33, 40, 41, 42}

    @pytest.mark.parametrize("middle, events, lost", [
        ("", 1, 0), ("CPU:0 [LOST 5 EVENTS]\n", 1, 5),
        (wake(600_000, APP, DB) + stack(600_000, APP, ["late"]), 2, 0)])
    def test_the_middle_of_a_large_trace_counts(self, middle, events, lost):
        described = info(handoffs(30_000) + middle + handoffs(30_000, 600_000))
        assert described["events"][0]["samples"] == 120_000
        assert (len(described["events"]), described["lost_records"]) == (events, lost)

    def test_a_cpu_stops_in_the_middle_of_a_large_trace(self):
        text = (switch(0, IDLE, "R", self.WORKER, cpu=1) + handoffs(30_000)
                + switch(600_000, self.WORKER, "S", IDLE, cpu=1)
                + wake(600_000, APP, self.WORKER, target=1) + handoffs(30_000, 600_000))
        assert "CPU 1 was in use after 100.600000" in run("thread-states", stdin=text).err


@pytest.mark.parametrize("command, header, advice", [
    ("offcpu-fold", "", "echo 1 >options/stacktrace"), ("offcpu-fold", "cpus=1\n", " -T COMMAND"),
    ("oncpu-fold", "", "ftrace cannot record CPU samples")])
def test_advice_is_in_the_recorders_terms(command, header, advice):
    assert advice in run(command, stdin=header + one_wait(), status=None).err


@pytest.mark.parametrize("content, advice", [
    (b"\x17\x08Dtracing7\0" + bytes(50), "libtracecmd cannot read"),
    (b"\x0a\x04\x40\x01\x50\x01" * 3, "traceconv systrace"),
    ('{"traceEvents": [], "systemTraceEvents": "# tracer: nop"}', "jq -r .systemTraceEvents"),
    (b"TRACE:\n" + zlib.compress(one_wait().encode()), "without -z"),
    ("<!DOCTYPE html><html></html>", "no ftrace text"),
    ("# tracer: function_graph\n 1)   2.5 us    |  f();\n", "current_tracer"),
    ("# tracer: nop\n#\n", "no events"),
    (one_wait().replace("100.000", "100000"), "line 1: the trace's clock"),
    ("".join(line(0, APP, f"e{n}: x") for n in range(65537)), "65,536 kinds of event"),
], ids=["dat", "perfetto", "json", "atrace", "page", "graph", "empty", "counter", "limit"])
def test_what_is_refused_says_why(content, advice):
    assert advice in run("thread-states", stdin=content, status=1).err
    run("flamesvg", stdin=content, status=1)


@pytest.mark.parametrize("event", ["7 cycles", "cpu-clock", "kmem:kmalloc", "cpu/cycles/"])
def test_perf_script_without_tids_is_no_ftrace(event):
    text = f"worker-1 [000] 1.000001: {event}:\n"
    assert info(text)["container"] == "perf script text"
