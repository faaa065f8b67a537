"""Ordinary output of other tools that opens without complaint, and is easy to misread."""
import lzma

import pytest
from support.synth import Capture
from support.tools import TESTDATA, run

FOLDER = TESTDATA / "inputs"


def lines(text):
    return "".join(line + "\n" for line in text.split(" / "))


def intervals(name, tid):
    return [(row["state"], int(row["end_ns"]) - int(row["start_ns"]), row["cpu"], row["waker_tid"])
            for row in run("thread-states", "--intervals", "--format", "tsv", "-t", tid,
                           FOLDER / name).tsv()]


def samples(*events):
    return "".join(f"app 7 1.{n:06}: 10 {event}:\n\t400 {frame} (/opt/app)\n\n"
                   for n, (event, frame) in enumerate(events))


@pytest.mark.parametrize("command, name, expected", [
    ("oncpu-fold", "srcline", "app;parse 1 / app;work 1"),
    ("oncpu-fold", "two-events", "app;work 2"),
    ("oncpu-fold", "branches", "app;a 1"),
    ("oncpu-fold", "java-inline",
     "java;Lshop/Main:::run_[j];Lshop/Cart:::total_[j];Lshop/Item:::price_[i] 1"),
    ("fold-filter", "wakeuptime",
     "app;futex_wake;try_to_wake_up;db 30 / bash;pipe_write;try_to_wake_up;app 120"),
    ("fold-filter", "dtrace", "main;calc 10 / main;load;read 30"),
    ("fold-filter", "async-profiler", "a.B.main 10 / a.B.main;a.B.leaf 20"),
    ("fold-filter", "bpftrace-rust", "std::rt::lang_start::{{closure}};shop::main 1"),
    ("fold-filter", "bpftrace-0.24", "main;spin 7 / main;spin;inl_[i] 7 / main;spin;myclock_[i] 5"),
    ("fold-filter", "ctrl-c", "app;read;schedule;finish_task_switch 40"),
])
@pytest.mark.parametrize("change", [str, lambda text: text.replace("\n", "\r\n"),
                                    lambda text: text.replace("\n", "\n^C", 1)],
                         ids=["clean", "crlf", "ctrl-c"])
def test_right_value(command, name, expected, change):
    result = run(command, stdin=change((FOLDER / f"{name}.txt").read_text()))
    assert result.out == lines(expected) and "-line" not in result.err


def test_ftrace():
    assert intervals("ftrace-waker.txt", 12)[0] == ("blocked", 300_000, "0", "13")
    assert intervals("ftrace-lost.txt", 12)[0][:2] == ("uncertain", 10**9)
    assert "lost 900 records" in run("thread-states", FOLDER / "ftrace-lost.txt").err
    assert intervals("ftrace-raw.txt", 12)[0][:2] == ("unsplit", 320_000)


def test_a_thread_that_renamed_itself_has_run(tmp_path):
    assert [row[:2] for row in intervals("missing-switches.data", 102)] == [("uncertain", 990_000)]
    capture = Capture("0 sw app R>other / 50 cpu1 app renames new / 100 sw other S>app")
    row, = run("thread-states", "--format", "tsv", "-t", 101, *capture.write(tmp_path)).tsv()
    assert (row["preempted_ns"], row["uncertain_ns"]) == ("0", "100000")


class TestChoiceOfEvent:
    def test_it_says_what_it_left_out(self):
        note = run("oncpu-fold", "--strict", FOLDER / "two-events.txt").err
        assert "used the samples of cpu-clock, and left out page-faults" in note

    @pytest.mark.parametrize("text", [False, True])
    @pytest.mark.parametrize("recorded", ["page-faults cycles", "cycles page-faults"])
    def test_text_and_binary_choose_alike(self, tmp_path, recorded, text):
        capture = Capture("0 app sample event=page-faults [a] / 1 app sample event=page-faults [a]"
                          " / 2 app sample event=cycles [b]", recorded=recorded)
        assert run("oncpu-fold", *capture.write(tmp_path, text=text)).folded() == {"app;b": 1}

    @pytest.mark.parametrize("first, second, is_one", [
        ("cycles:u", "cycles:k", True), ("cycles:uP", "cycles:kP", True),
        ("cpu_core/cycles/", "cpu_atom/cycles/", True),
        ("cpu_core/cycles/u", "cpu_core/cycles/k", True),
        ("cpu_core/cycles:Pu/", "cpu_atom/cycles:Pu/", True),
        ("cycles", "cycles:u", False), ("cycles:u", "instructions:k", False)])
    def test_one_event_recorded_twice(self, first, second, is_one):
        folded = run("oncpu-fold", stdin=samples((first, "a"), (second, "b"))).folded()
        assert folded == ({"app;a": 1, "app;b": 1} if is_one else {"app;a": 1})

    def test_a_lone_tracepoint_is_offered(self):
        path = FOLDER / "tracepoint-only.txt"
        assert "--event kmem:kmalloc" in run("oncpu-fold", path, status=1).err
        folded = run("oncpu-fold", "--event", "kmem:kmalloc", path).out
        assert folded == "srv;main;__kmalloc_[k] 1\n"

    @pytest.mark.parametrize("event, unit", [("cycles:u", "cycles"), ("cpu-clock", "ns")])
    def test_periods_are_not_called_samples(self, event, unit):
        note = run("oncpu-fold", "--weight", "period", stdin=samples((event, "a"))).err
        assert f"--countname {unit}\n" in note


class TestPerfScript:
    @pytest.mark.parametrize("more", [
        " ilen: 2 insn: 0f 05", " 0x500/0x600/P/-/-/0  0x700/0x800/M/-/-/0", "\n|12     x++;"])
    def test_later_columns_are_no_part_of_the_frame(self, more):
        text = f"app 7 1.000001: 1 cycles:               400 a+0x1 (/opt/app){more}\n"
        result = run("oncpu-fold", stdin=text * 2)
        assert result.out == "app;a 2\n" and "skipped" not in result.err

    @pytest.mark.parametrize("frame, expected", [
        ("run (/home/u/.debug/jit/jitted-9-17.so)", "run_[j]"),
        ("RegExp:a->b (/tmp/perf-9.map)", "RegExp:a->b_[j]"),
        ("A::operator->B::c (/tmp/perf-9.map)", "A::operator->B::c_[j]")])
    def test_jit_frames(self, frame, expected):
        text = f"app 7 1.000001: 1 cycles:\n\t400 {frame}\n\n"
        assert run("oncpu-fold", stdin=text).out == f"app;{expected} 1\n"

    @pytest.mark.parametrize("name", ["injected.data.xz", "injected.txt.xz"])
    def test_after_perf_inject_a_period_is_a_sleep(self, name):
        """The plan runs `sleep 0.2` and `sleep 0.1`."""
        rows = run("thread-states", "--format", "tsv", "--comm", "^sleep$", FOLDER / name).tsv()
        lengths = sorted(int(row["unsplit_ns"]) for row in rows if row["span_ns"] != "0")
        assert lengths == pytest.approx([1e8, 2e8], 0.02)
        assert all(row["span_ns"] == row["unsplit_ns"] for row in rows)

    @pytest.mark.parametrize("old, new", [("46668465", "1"), (" 162/162 ", " 0/0 ")])
    def test_sampled_switches_are_no_sleeps(self, old, new):
        text = lzma.decompress((FOLDER / "injected.txt.xz").read_bytes()).decode()
        assert "subsampled" in run("thread-states", stdin=text.replace(old, new), status=1).err

    DEFERRED = ("app 7 1.000001: 1 cycles:\n\tffffffff81000010 vfs_read+0x1 ([kernel.kallsyms])\n"
                "\t       b00000006 (cookie) ([unknown])\n\n")
    USER_HALF = ("app 7 1.000009: DEFERRED CALLCHAIN [cookie: b00000006]\n"
                 "\t             400 main+0x7 (/opt/app)\n\n")

    def test_a_deferred_user_half_joins_its_sample(self):
        result = run("oncpu-fold", stdin=self.DEFERRED + self.USER_HALF)
        assert result.out == "app;main;vfs_read_[k] 1\n" and "deferred" not in result.err

    def test_a_user_half_that_never_came(self, tmp_path):
        result = run("oncpu-fold", stdin=self.DEFERRED)
        assert result.out == "app;vfs_read_[k] 1\n" and "[deferred-stacks]" in result.err
        capture = Capture("0 sw app S>other cookie=1 [schedule_[k]] / 90 sw other S>idle")
        assert "[deferred-stacks]" in run("offcpu-fold", *capture.write(tmp_path)).err
        capture.add("95 sw idle R>app / 96 app deferred 1 [main]")
        assert "[deferred-stacks]" not in run("trace-info", *capture.write(tmp_path)).out


@pytest.mark.parametrize("text, expected", [
    ("CPU     ID                    FUNCTION:NAME\n  0  64091                        :tick-60s\n\n"
     "  mysqld\n              app`0x400\n              app`main+0x9\n               30\n",
     "mysqld;main;app`0x400 30"),
    ("@[\n    _$LT$a..B$u20$as$u20$c..D$GT$::run::h0123456789abcdef+4\n    read@GLIBC_2.2+1\n"
     "    Foo$$Lambda$C$.run+1\n]: 2\n", "Foo$$Lambda$C$.run;read@GLIBC_2.2;<a::B as c::D>::run 2"),
    ("^Cmain;work 5\n", "main;work 5"), ("main 5\nstd::vector<int, 3>::at 2\nworker 2 7\n", None),
    ("GC: worker 5\n", None),
])
def test_more_of_the_same_kinds(text, expected):
    result = run("fold-filter", "--strict", stdin=text)
    assert result.out == (lines(expected) if expected else text)


@pytest.mark.parametrize("command", ["flamesvg", "fold-filter", "fold-top"])
@pytest.mark.parametrize("text, cause", [
    ((FOLDER / "timehist.txt").read_text(), "give thread-states the perf.data"),
    ("--- Execution profile ---\nTotal samples       : 30\n", "-o collapsed"),
    ("COMMAND           RSS\nbash    100\ncat     20\n", "a table or a log"),
    ("MemTotal: 100\nHugePages_Total: 0\n", "a table or a log"),
    ("pid\tname\tcount\n1\tinit\t5\n", "a table or a log"),
    ("2024-01-01 12:00:00 INFO took 12\n", "a table or a log"),
    ("1 2\n3 4\n", "a table or a log"),
    ("It rained; we left at 5\n", "a table or a log"),
    ("Error: failed to open perf.data: error 2\n", "a table or a log"),
    ('Traceback:\n  File "a.py", line 3\nValueError: bad value 3\n', "a table or a log"),
    ('requests{code="200"} 1027\nrequests{code="400"} 3\n', "a table or a log"),
    ("one\ntwo\nchapter 3\n", "a table or a log"),
])
def test_what_is_no_profile_is_refused(command, text, cause):
    assert cause in run(command, stdin=text, status=1).err


def test_columns_overrules_that():
    assert run("fold-filter", "--columns", 1, stdin="1 2\n").out == "1 2\n"


def test_a_gate_fails_when_its_filter_matches_on_one_side():
    files = [FOLDER / "gate-before.folded", FOLDER / "gate-after.folded"]
    options = ["--keep", "handle_request"]
    error = run("fold-diff", *options, "--fail-above", "10%", *files, status=1).err
    assert "gate-after.folded: no stack matches" in error
    assert "[one-sided]" in run("fold-diff", *options, *files).err
    both = run("fold-diff", *files).out
    run("fold-diff", *options, "--fail-above", "10%", stdin=both, status=1)
    run("fold-diff", "--keep", "query", "--fail-above", "10%", *files, status=3)
