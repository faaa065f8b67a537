"""`perf script` text as a capture: its layouts, spellings and damage."""
import gzip

import pytest
import zstandard
from support.synth import Capture
from support.tools import TESTDATA, bundled, run

STATES = ("running", "woken", "preempted", "blocked", "unsplit", "uncertain")
NAP = ("0 sw idle R>app / 10 sw app S>other [main;nap;schedule_[k]] / 20 other sample [main;work]"
       " / 50 other wakes app [main;post] / 60 sw other R>app [main;work] / 90 sw app X>other")
NAP_FOLDED = {"app;main;nap;schedule_[k];[blocked]": 40,
              "app;main;nap;schedule_[k];[runnable:woken]": 10,
              "other;main;work;[runnable:preempted]": 30}


def oncpu(text, *options):
    return run("oncpu-fold", *options, stdin=text).folded()


def offcpu(text, *options):
    return run("offcpu-fold", *options, stdin=text).folded()


def states(text):
    """{(comm, tid): {state: µs}}, without zeros."""
    return {(row["comm"], int(row["tid"])): {
        state: int(row[f"{state}_ns"]) / 1000 for state in STATES if row[f"{state}_ns"] != "0"}
        for row in run("thread-states", "--format", "tsv", stdin=text).tsv()}


def findings(text):
    return {item["id"] for item in
            run("trace-info", "--format", "json", stdin=text).json()["findings"]}


def printed(folder, statements=NAP, form=None, **options):
    return Capture(statements, **options).write(folder, text=True, **form or {})[-1].read_text()


def switch(time, prev, state, following, cpu=0):
    """Tasks are (comm, tid), and the time is in µs."""
    return (f"{prev[0]:>16} {prev[1]:5} [{cpu:03}] {100 + time / 1e6:.6f}: sched:sched_switch: "
            f"prev_comm={prev[0]} prev_pid={prev[1]} prev_prio=120 prev_state={state} ==> "
            f"next_comm={following[0]} next_pid={following[1]} next_prio=120\n")


IDLE, APP = ("swapper/0", 0), ("app", 7)


def test_real_text_gives_the_same_states_as_its_capture():
    def totals(*arguments):
        rows = run("thread-states", "--format", "tsv", *arguments).tsv()
        return {row["tid"]: [row[f"{s}_ns"] for s in ("running", "preempted", "blocked", "unsplit")]
                for row in rows if row["span_ns"] != "0"}

    assert totals(TESTDATA / "captures/waits.script.zst") == totals(*bundled("waits.data"))


def test_real_text_shows_the_workloads_sleeps():
    text = zstandard.ZstdDecompressor().stream_reader(
        (TESTDATA / "captures/waits.script.zst").read_bytes()).read()
    counts = offcpu(text, "--comm", "^sleeper$", "--reason", "sleep", "--state", "blocked",
                    "--weight", "count")
    assert sum(counts.values()) == 21  # 20 naps, and one sleep to warm the cache


class TestHeadings:
    STACK = "\n\t            1130 work+0x10 (/bin/app)\n\t            1200 main+0x8 (/bin/app)\n\n"

    @pytest.mark.parametrize("name", [
        "pool 2 io", "x", "a;b", "pid=9", ":-1", "1234", "dd", "#7", "io [3]", "v 1.5:", "a/1 2/3",
        "cycles:", "größe", "odd; <name> 1"])
    @pytest.mark.parametrize("columns", ["41 [000] 1.000: 7 cycles:", "40/41 1.000: cycles:"])
    def test_any_name(self, name, columns):
        folded = oncpu(f"{name} {columns}{self.STACK}", "-t", "41")
        assert folded == {f"{name.replace(';', ':')};main;work": 1}

    @pytest.mark.parametrize("heading", [
        "app  41 [000]  1.000000:     250000 cpu-clock:pppH: ",
        "app  41 [000]  1.000000123: cycles:u: ",
        "app 40/41    1.000000:          1 cpu_core/cycles/P: ",
        "app    41 [-01]  1.000000: cycles: ",
        "app    41 cycles: ",
        "app    41     250000 cycles: ",
        "app    41 [002] cycles: ",
        "app    41  1.000000: ",
        "app    41 [001] K      1.000000: cycles: ",
        "app    41 [001] 2024-01-02 03:04:05.678901  1.000000: cycles: ",
        "app  1.000000: cycles: ",
        "app    41 ",
        "app ",
    ])
    def test_any_columns(self, heading):
        assert oncpu((heading + self.STACK) * 3) == {"app;main;work": 3}

    def test_a_number_is_part_of_the_name_where_no_ids_are_printed(self):
        text = "".join(f"{name} 1.5: cycles:{self.STACK}" for name in ("a", "b", "c", "pool 2"))
        assert "pool 2;main;work" in oncpu(text)

    def test_periods(self):
        text = f"app 1 1.0:  7 cycles:{self.STACK}app 1 2.0: 12345678901 cycles:{self.STACK}"
        assert oncpu(text, "--weight", "period") == {"app;main;work": 12345678908}

    def test_events_are_told_apart(self):
        text = f"a 1 1.0: cycles:u:{self.STACK}" + f"b 2 2.0: page-faults:{self.STACK}" * 2
        assert oncpu(text) == {"a;main;work": 1}
        assert oncpu(text, "--event", "page-faults") == {"b;main;work": 2}

    def test_samples_without_callchains(self):
        text = ("              dd    41  1.000000:  1 cycles:  ffffffff81000010 copy+0x1 "
                "([kernel.kallsyms])\n"
                "              dd    41  1.000001:  1 cycles:            401000 add (/bin/dd)\n"
                "              dd    41  1.000002:  1 cycles:      7f0000001000 buffer"
                "           401000 add (/bin/dd)\n")
        assert oncpu(text) == {"dd;copy_[k]": 1, "dd;add": 2}

    @pytest.mark.parametrize("lead", ["              dd ", "              dd    41 "])
    def test_samples_with_no_time_event_or_callchain(self, lead):
        text = f"{lead}           401000 add\n{lead} ffffffff81000010 copy\n"
        assert oncpu(text) == {"dd;add": 1, "dd;copy_[k]": 1}


class TestFrames:
    @pytest.mark.parametrize("line, frame", [
        ("1130 work", "work"),
        ("1130 work (/bin/app)", "work"),
        ("1130 work+0x1f", "work"),
        ("1130 work+0x1f (/bin/app (deleted))", "work"),
        ("1130 work+0x1f (/opt/a (1)/app+0x1130)", "work"),
        ("1130 work+0x1f (/opt/smile :)/app)", "work"),
        ("1130 read@@GLIBC_2.2.5+0x4 (/lib/libc.so.6)", "read"),
        ("1130 Q<void (int)>::pop(long)+0x4 (/bin/app)", "Q<void (int)>::pop"),
        ("1130 W::operator()(int)", "W::operator()"),
        ("1130 (anonymous namespace)::run()+0x4 (/bin/app)", "(anonymous namespace)::run"),
        ("1130 Arr<[u8; 4]>::fill+0x4 (/bin/app)", "Arr<[u8: 4]>::fill"),
        ("1130 [unknown] (/lib/libc.so.6)", "[libc.so.6]"),
        ("1130 [unknown] ([unknown])", "[unknown]"),
        ("1130", "[unknown]"),
        ("7f1130 Lcom/A;::run+0x4 (/tmp/perf-41.map)", "Lcom/A:::run_[j]"),
        ("ffffffff81000010 schedule", "schedule_[k]"),
        ("ffffffffc0000010 xfs_log+0x4 ([xfs])", "xfs_log_[k]"),
        ("c1000010 schedule+0x4 ([kernel.kallsyms])", "schedule_[k]"),
        ("c1000010 schedule (/usr/lib/debug/boot/vmlinux-6.1)", "schedule_[k]"),
    ])
    def test_spelling(self, line, frame):
        assert oncpu(f"app 41 1.0: cycles:\n\t{line}\n\t1200 main\n\n") == {f"app;main;{frame}": 1}

    @pytest.mark.parametrize("frames", [
        "\t1130 leaf+0x4 (inlined)\n\t1130 work+0x4 (/bin/app)\n",
        "\t1130 leaf+0x4\n  app.c:3 (inlined)\n\t1130 work+0x4 (/bin/app)\n  app.c:9\n"])
    def test_inlined(self, frames):
        assert oncpu(f"app 41 1.0: cycles:\n{frames}\n", "--inline") == {"app;work;leaf_[i]": 1}

    def test_garbage_above_the_user_frames_is_not_the_kernel(self):
        text = ("app 41 1.0: cycles:\n\tffffffff81000010 schedule ([kernel.kallsyms])\n"
                "\t1130 work (/bin/app)\n\tffff000000000001 [unknown] ([unknown])\n"
                "\tffffffffffffffff [unknown] ([unknown])\n\n")
        assert oncpu(text) == {"app;[unknown];work;schedule_[k]": 1}

    def test_a_deep_stack_through_a_pipe(self):
        names = [f"f{n}_{'x' * 3000}" for n in range(1000)]
        text = "app 41 1.0: cycles:\n" + "".join(f"\t1130 {name}\n" for name in names) + "\n"
        assert oncpu(text * 2) == {";".join(["app", *reversed(names)]): 2}


class TestPayloads:
    @pytest.mark.parametrize("name", [
        "a b", "x prev_pid=1", "x next_pid=1", "a pid=1 prio=2", "a ==> b", "a:1 [2] S", "k/0:1",
        "prev_comm=x", "comm=x"])
    @pytest.mark.parametrize("plugin", [False, True])
    def test_any_name(self, tmp_path, name, plugin):
        text = printed(tmp_path, f'thread a comm="{name}" / 0 sw idle R>a / 5 sw a S>idle'
                       " / 25 sched_wakeup a / 28 sw idle R>a", {"plugin": plugin})
        assert states(text) == {(name, 101): {"running": 5, "blocked": 20, "woken": 3}}

    @pytest.mark.parametrize("wakeup", [
        "sched:sched_wakeup: comm=app pid=7 prio=120 success=1 target_cpu=000",
        "sched:sched_wakeup: app:7 [120] success=1 CPU:000",
        "sched:sched_wakeup: app:7 [-1]<CANT FIND FIELD success> CPU:000",
        "sched:sched_wakeup: [FAILED TO PARSE] comm=app pid=7 prio=120 target_cpu=0",
        "sched_wakeup: comm=app pid=7 prio=120 target_cpu=000",
        "sched:sched_wakeup/call-graph=no/: comm=app pid=7 prio=120 target_cpu=000",
        "1 sched:sched_wakeup: comm=app pid=7 prio=120 target_cpu=000 ffffffff81000010 ttwu",
    ])
    def test_wakeups(self, wakeup):
        text = (switch(0, APP, "S", IDLE) + f"swapper 0 [000] 100.000030: {wakeup}\n"
                + switch(32, IDLE, "R", APP))
        assert states(text) == {APP: {"blocked": 30, "woken": 2}}

    @pytest.mark.parametrize("state, frame", [
        ("D|K", "[unsplit]"), ("D|N", "[unsplit:idle]"), ("S+", "[runnable:preempted]"),
        ("1", "[unsplit]"), ("256", "[runnable:preempted]"), ("x", None), ("Z", None)])
    def test_old_and_numeric_states(self, state, frame):
        text = switch(0, APP, state, IDLE) + switch(9, IDLE, "R", APP)
        assert offcpu(text) == ({f"app;{frame}": 9} if frame else {})

    @pytest.mark.parametrize("letter", "IP")
    def test_the_plugins_outdated_letters(self, tmp_path, letter):
        text = printed(tmp_path, f'thread k comm="cpuhp/1" / 0 sw k {letter}>idle / 9 sw idle R>k',
                       {"plugin": True})
        assert offcpu(text) == {"cpuhp/1;[unsplit:idle]": 9}

    def test_kernels_that_print_each_state_as_the_next(self):
        text = (switch(0, APP, "S", IDLE) + switch(9, IDLE, "S", APP) + switch(10, APP, "D", IDLE)
                + switch(30, IDLE, "S", APP))
        assert states(text) == {APP: {"preempted": 9, "running": 1, "unsplit": 20}}

    @pytest.mark.parametrize("enter, leave", [
        ("syscalls:sys_enter_futex: uaddr: 0x00601040, op: 0x00000080, val: 0x00000002, "
         "utime: 0x00000000, uaddr2: 0x00000000, val3: 0x00000000", "syscalls:sys_exit_futex: 0x0"),
        ("syscalls:sys_enter_futex: op=FUTEX_WAIT|FUTEX_PRIVATE_FLAG uaddr=0x601040 "
         "val=0x00000002 utime=0x00000000", "syscalls:sys_exit_futex: 0x0"),
        ("raw_syscalls:sys_enter: NR 202 (601040, 80, 2, 0, 0, 0)",
         "raw_syscalls:sys_exit: NR 202 = 0"),
    ])
    def test_futex_calls(self, enter, leave):
        text = ("# arch : x86_64\n" + f"app 7 [000] 100.000000: {enter}\n"
                + switch(1, APP, "S", ("holder", 8))
                + "holder 8 [000] 100.000041: sched:sched_waking: comm=app pid=7 prio=120 "
                "target_cpu=000\n" + switch(41, ("holder", 8), "R", APP)
                + f"app 7 [000] 100.000042: {leave}\n")
        (lock,) = run("lock-report", "--format", "json", stdin=text).json()["locks"]
        assert (int(lock["address"], 0), lock["wait_ns"]) == (0x601040, 40_000)

    @pytest.mark.parametrize("arch, registers", [("x86_64", "di=0x601040 si=128"),
                                                 ("aarch64", "x0=0x601040 x1=128")])
    def test_futex_address_in_the_registers(self, tmp_path, arch, registers):
        text = printed(tmp_path, f"0 sw a S>h {registers} [pthread_mutex_lock;futex_wait_[k]]"
                       " / 40 h wakes a / 40 sw h R>a",
                       {"columns": "comm,tid,cpu,time,event,trace,ip,sym,uregs"}, arch=arch)
        (lock,) = run("lock-report", "--format", "json", stdin=text).json()["locks"]
        assert int(lock["address"], 0) == 0x601040

    def test_block_requests(self, tmp_path):
        text = printed(tmp_path, "0 a block_issue 80 / 5 a block_issue 96 / 30 a block_complete 96"
                       " / 70 a block_complete 80")
        report = run("wait-hist", "--of", "block-io", "--format", "json", stdin=text).json()
        assert [(group["count"], group["total_ns"]) for group in report["groups"]] == [(2, 95_000)]


class TestColumns:
    @pytest.mark.parametrize("columns", [
        "comm,pid,tid,cpu,time,period,event,trace,ip,sym,symoff,dso",
        "comm,tid,time,event,trace,ip,sym",
        "tid,cpu,time,event,trace,ip,sym,dso",
        "comm,cpu,time,event,trace,ip,sym,dso",
    ])
    @pytest.mark.parametrize("nanoseconds", [False, True])
    def test_waits(self, tmp_path, columns, nanoseconds):
        text = printed(tmp_path, form={"columns": columns, "nanoseconds": nanoseconds})
        assert offcpu(text) == NAP_FOLDED

    def test_a_lone_id_may_be_the_pid(self, tmp_path):
        text = printed(tmp_path, "thread a / thread b process=a / 0 sw idle R>a / 10 sw a R>b"
                       " / 30 sw b R>a / 35 sw a R>b / 36 sw b S>a",
                       {"columns": "comm,pid,cpu,time,event,trace"})
        assert states(text) == {("a", 101): {"running": 15, "preempted": 21},
                                ("b", 102): {"running": 21, "preempted": 5}}

    def test_without_payloads_waits_can_be_counted_and_bounded(self, tmp_path):
        text = printed(tmp_path, "0 sw app S>idle [nap] / 5 sw idle R>app / 9 sw app S>idle [end]",
                       {"columns": "comm,tid,cpu,time,event,ip,sym"}, tasks=["app"])
        assert offcpu(text) == {"app;nap;[uncertain]": 9}

    def test_without_the_event_column_switches_are_still_known(self, tmp_path):
        text = printed(tmp_path, "0 sw app S>idle / 5 sw idle R>app",
                       {"columns": "comm,tid,cpu,time,trace"})
        assert offcpu(text) == {"app;[unsplit]": 5}

    def test_without_times_there_are_samples_but_no_waits(self, tmp_path):
        text = printed(tmp_path, form={"columns": "comm,tid,cpu,event,trace,ip,sym"})
        assert oncpu(text) == {"other;main;work": 1}
        assert "no timestamps" in run("offcpu-fold", stdin=text, status=1).err

    def test_without_exits_or_states_a_last_sleep_may_be_an_exit(self, tmp_path):
        text = printed(tmp_path, "0 sw idle R>a / 9 a exits / 10 sw a X>idle / 50 sw idle R>b",
                       recorded="switch-events")
        assert states(text)["a", 101] == {"running": 10, "uncertain": 40}

    def test_the_fix_for_missing_stacks_names_the_columns(self, tmp_path):
        text = printed(tmp_path, form={"columns": "comm,tid,cpu,time,event,trace"})
        assert "perf script -F +ip,+sym,+dso" in run("offcpu-fold", stdin=text).err

    def test_records_of_no_use_are_passed_over(self, tmp_path):
        text = ("perf 0 [000] 0.000000: PERF_RECORD_MMAP2 7/7: [0x401000(0x1000) @ 0 00:02 3 0]: "
                "r-xp /bin/app\nPERF_RECORD_FINISHED_ROUND\n"
                "perf 0 [000] 0.000000: PERF_RECORD_NAMESPACES 7/7 - nr_namespaces: 7\n"
                "\t\t[0/net: 4/0xf0000000, 1/uts: 4/0xeffffffe]\n" + printed(tmp_path))
        result = run("offcpu-fold", stdin=text)
        assert (result.folded(), result.err) == (NAP_FOLDED, "")


class TestScope:
    HANG = "0 cpu0 sw a S>idle / 900 cpu1 sw b S>idle"

    def test_an_open_wait_is_uncertain_once_any_switch_in_is_missing(self, tmp_path):
        assert offcpu(printed(tmp_path, self.HANG)) == {"a;[unsplit]": 900}
        gap = printed(tmp_path, self.HANG + " / 1000 cpu1 sw b S>idle")
        assert offcpu(gap, "--comm", "a") == {"a;[uncertain]": 1000}

    def test_the_header_gives_the_events_and_the_scope(self, tmp_path):
        assert offcpu(printed(tmp_path, self.HANG, {"header": True})) == {"a;[blocked]": 900}

    def test_a_switch_from_idle_shows_that_whole_cpus_were_recorded(self, tmp_path):
        text = printed(tmp_path, self.HANG + " / 900 cpu1 idle wakes b / 900 cpu1 sw idle R>b")
        assert offcpu(text) == {"a;[blocked]": 900}

    def test_so_do_unbroken_switches_with_a_kernel_thread(self, tmp_path):
        turns = " / ".join(f"{n}0 sw a R>k / {n}5 sw k R>a" for n in range(1, 20))
        text = printed(tmp_path, f'thread k comm="kworker/0:1" / 5 sw hung S>a / {turns}')
        assert offcpu(text, "--comm", "hung") == {"hung;[unsplit]": 190}

    def test_a_thread_woken_onto_a_silent_cpu_shows_that_some_were_left_out(self, tmp_path):
        text = printed(tmp_path, "0 sw idle R>a / 10 a sched_wakeup b target=1 / 20 sw a S>idle"
                       " / 90020 sched_wakeup a / 90021 sw idle R>a")
        assert states(text)["a", 101] == {"running": 20, "uncertain": 90000, "woken": 1}

    def test_switches_that_do_not_join_up_were_subsampled(self):
        text = "".join(switch(n * 10, IDLE if n % 5 == 0 else APP, "R", ("other", 8))
                       for n in range(40))
        assert "subsampled" in run("offcpu-fold", stdin=text, status=1).err

    def test_a_loss_reported_beyond_the_look_ahead_is_still_a_loss(self):
        sample = "busy 9 [001] 100.000500: 1 cycles: \n"
        text = (switch(0, IDLE, "R", APP) + sample * 140_000
                + "app 7 [000] 100.000900: PERF_RECORD_LOST lost 5\n" + switch(900, APP, "S", IDLE))
        assert states(text)[APP]["uncertain"] >= 400
        assert "lost-records" in findings(text)


class TestAsPeopleSaveIt:
    @pytest.mark.parametrize("change", [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.rstrip(),
        lambda text: text.expandtabs(),
        lambda text: text.replace("\n\n", "\n"),
        lambda text: "\n\n" + text.replace("\n\n", "\n \n\n"),
        lambda text: text.replace("\n", "  \n"),
        lambda text: "".join(line.strip() + "\n" for line in text.splitlines()),
        lambda text: "".join(f"    {line}\n" for line in text.splitlines()),
        lambda text: "# my note\n" + text,
        lambda text: gzip.compress(text.encode()),
    ], ids=["crlf", "bom", "no-last-newline", "spaces", "no-blank-lines", "more-blank-lines",
            "trailing-spaces", "stripped", "indented", "comment", "gzip"])
    def test_same_result(self, tmp_path, change):
        result = run("offcpu-fold", stdin=change(printed(tmp_path)))
        assert (result.folded(), result.err) == (NAP_FOLDED, "")

    def test_lines_that_end_in_cr_alone_are_refused(self, tmp_path):
        text = printed(tmp_path).replace("\n", "\r")
        assert "CR alone" in run("offcpu-fold", stdin=text, status=1).err

    def test_stray_lines_are_skipped_with_their_number(self, tmp_path):
        text = printed(tmp_path)
        result = run("offcpu-fold", stdin=text + "Warning:\nCheck IO/CPU overload!\n")
        assert result.folded() == NAP_FOLDED
        assert f"line {len(text.splitlines()) + 1}:" in result.err

    def test_times_that_go_backwards(self):
        text = switch(50, APP, "S", IDLE) + switch(20, IDLE, "R", APP) + switch(60, APP, "S", IDLE)
        assert states(text) == {APP: {"running": 10}}
        assert "--deltatime" in run("thread-states", stdin=text).err

    def test_a_cut_keeps_what_precedes_it(self, tmp_path):
        text = printed(tmp_path, NAP + " / 200 sw other S>idle [main;last]")
        last = text.rindex("other   102")
        for end in (last + 3, text.index("sched:", last) + 9, text.rindex("next_pid=") + 10,
                    text.rindex("main") + 2):
            assert states(text[:end])["other", 102] == {"running": 50, "preempted": 30}
            assert "truncated" in findings(text[:end])

    def test_a_cut_compressed_file(self):
        text = "".join(f"app 7 {n}.0: cycles:\n\t1130 work (/bin/app)\n\n" for n in range(50_000))
        packed = gzip.compress(text.encode())
        result = run("oncpu-fold", stdin=packed[:len(packed) // 2])
        assert list(result.folded()) == ["app;work"] and "decompress" in result.err

    def test_an_endless_line_is_refused(self):
        text = "app 7 1.0: cycles:\n\t1130 work\n\napp 7 2.0: cycles:\n\t1130 " + "x" * (17 << 20)
        assert "line 4: an event with its stack is longer than 16 MiB" in run(
            "oncpu-fold", stdin=text, status=1).err


def test_a_few_lines_on_one_cpu_are_taken_for_the_whole_machine():
    text = switch(0, APP, "S", IDLE, cpu=2) + switch(90_000, IDLE, "R", APP, cpu=2)
    assert states(text) == {APP: {"unsplit": 90_000}}


def record(thread, what, time=0):
    return f"{thread[0]} {thread[1]} [000] {time:.6f}: PERF_RECORD_{what}\n"


def listed(thread, pid):
    return record((thread[0], 0), f"COMM: {thread[0]}:{pid}/{thread[1]}")


@pytest.mark.parametrize("target, other, pid", [("-p 7", "perf-exec", 6), ("-t 7", "leader", 6)])
def test_perf_lists_threads_that_it_does_not_trace(target, other, pid):
    text = (f"# cmdline : perf record {target} -- sleep 1\n" + listed((other, pid), pid)
            + listed(APP, pid if other == "leader" else 7)
            + switch(0, APP, "S", (other, pid)) + switch(500, APP, "S", IDLE))
    assert list(states(text)) == [APP]


def test_a_thread_that_exits_during_the_delay_is_not_silent():
    text = ("# cmdline : perf record -D 50 app\n" + listed(APP, 7) + listed(("brief", 8), 7)
            + record(("brief", 8), "EXIT(7:8):(1:1)", time=99)
            + switch(0, APP, "S", IDLE) + switch(500, APP, "S", IDLE))
    assert list(states(text)) == [APP]


def test_text_without_pids_says_so():
    text = switch(0, APP, "S", IDLE) + switch(500, IDLE, "R", APP)
    assert offcpu(text, "--root", "tid") == {"app-?/7;[unsplit]": 500}
    assert "+pid" in run("offcpu-fold", "-p", 7, stdin=text, status=1).err


def test_an_excerpt_is_of_the_whole_machine_until_a_switch_in_is_missing():
    other = ("other", 8)
    text = (switch(0, APP, "R", other) + switch(100, other, "R", APP)
            + switch(400, APP, "R", ("third", 9)))
    assert states(text)[other] == {"running": 100, "preempted": 300}
    assert states(text + switch(500, APP, "R", IDLE))[other] == {"running": 100, "uncertain": 400}
