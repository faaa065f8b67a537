"""The rules of docs/states.md, each on a case small enough to check by arithmetic. Times are µs."""
from collections import Counter
from fractions import Fraction

import pytest
from support.synth import FORMS, START_NS, Capture
from support.tools import run

STATES = ("running", "woken", "preempted", "blocked", "unsplit", "uncertain")
WAKES = "sched_waking sched_wakeup"
WAKE_UP = "try_to_wake_up_[k]"
IRQ = "asm_common_interrupt_[k]"
REMOTELY = "asm_sysvec_call_function_single_[k];sched_ttwu_pending_[k]"


class Case:
    def __init__(self, arguments):
        self.arguments = arguments

    def run(self, command, *options, **keys):
        return run(command, *options, *self.arguments, **keys)

    def rows(self, *options):
        return self.run("thread-states", "--format", "tsv", *options).tsv()

    def states(self, *options):
        """{comm: {state: µs}}, without zeros."""
        rows = self.rows(*options)
        assert len({row["comm"] for row in rows}) == len(rows)
        return {row["comm"]: totals(row) for row in rows}

    def intervals(self, comm):
        """(state, start, end), without empty ones."""
        return [(row["state"], microseconds(row["start_ns"]), microseconds(row["end_ns"]))
                for row in self.rows("--intervals")
                if row["comm"] == comm and row["start_ns"] != row["end_ns"]]

    def fold(self, *options):
        return self.run("offcpu-fold", *options).folded()

    def wakers(self, comm):
        """{the waker's frames and name: µs blocked}"""
        found = Counter()
        for stack, weight in self.fold("--wakers", "--state", "blocked", "--comm", comm).items():
            found[stack.partition(";--;")[2]] += weight
        return found

    def findings(self):
        report = self.run("trace-info", "--format", "json").json()
        return {finding["id"] for finding in report["findings"]}


def microseconds(timestamp):
    return Fraction(int(timestamp) - START_NS, 1000)


def totals(row):
    times = {state: Fraction(int(row[f"{state}_ns"]), 1000) for state in STATES}
    assert sum(times.values()) * 1000 == int(row["span_ns"])
    return {state: time for state, time in times.items() if time}


@pytest.fixture(params=["one-round", "text-full"])
def case(request, tmp_path):
    """Each rule holds for perf.data, here with the CPUs out of order, and for text."""
    def write(statements, holes=(), **options):
        capture = Capture(statements, **options)
        for hole in holes:
            capture.drop(*hole)
        return Case(capture.write(tmp_path, **FORMS[request.param]))
    return write


def in_form(folder, statements, form=None, **options):
    return Case(Capture(statements, **options).write(folder, **(form or {})))


def test_a_child_that_inherits_no_events_is_not_reported(case):
    done = case("0 a sample / 10 a spawns b / 20 sw a S>b / 900 sw b S>a / 1000 sw a S>idle",
                recorded="sched_switch switch-events", tasks=["a"], inherits=False)
    assert done.states() == {"a": {"running": 110, "unsplit": 880}}


class TestStates:
    def test_time_adds_up(self, case):
        done = case("0 sw app S>idle / 300 idle wakes app / 320 sw idle R>app / 400 sw app S>idle")
        assert done.states() == {"app": {"blocked": 300, "woken": 20, "running": 80}}
        assert done.intervals("app") == [("blocked", 0, 300), ("woken", 300, 320),
                                         ("running", 320, 400)]

    @pytest.mark.parametrize("letter", ["R", "R+"])
    def test_runnable_switch_out_is_preemption(self, case, letter):
        done = case(f"0 sw a {letter}>b [main] / 40 sw b S>a / 50 sw a S>idle")
        assert done.states() == {"a": {"preempted": 40, "running": 10},
                                 "b": {"running": 40, "blocked": 10}}
        assert done.fold("--comm", "a") == {"a;main;[runnable:preempted]": 40}
        assert [(row["voluntary"], row["involuntary"]) for row in done.rows("--comm", "a")] == [
            ("1", "1")]

    def test_only_switches_recorded(self, case):
        done = case("0 sw app S>idle [main;nap] / 500 sw idle R>app", recorded="sched_switch")
        result = done.run("offcpu-fold")
        assert result.folded() == {"app;main;nap;[unsplit]": 500}
        assert "sched:sched_wakeup" in result.err
        assert "no-wakeups" in done.findings()

    def test_a_missing_wakeup_leaves_the_wait_unsplit(self, case):
        assert case("0 sw app S>idle / 500 sw idle R>app").states() == {"app": {"unsplit": 500}}

    def test_idle_is_no_thread(self, case):
        done = case("0 cpu0 sw idle R>a / 10 cpu1 sw idle R>b / 50 cpu0 sw a S>idle"
                    " / 70 cpu1 sw b S>idle")
        assert done.states() == {"a": {"running": 50, "blocked": 20}, "b": {"running": 60}}

    def test_migration(self, case):
        done = case("0 cpu0 sw a S>idle / 10 cpu1 sw idle R>a / 100 cpu1 sw a S>idle"
                    " / 130 cpu0 sw idle R>a")
        assert done.intervals("a") == [("unsplit", 0, 10), ("running", 10, 100),
                                       ("unsplit", 100, 130)]

    def test_a_wait_belongs_to_the_stack_and_name_at_its_switch_out(self, case):
        done = case("0 sw app S>idle [main;first] / 10 idle wakes app / 10 sw idle R>app"
                    " / 20 app renames worker / 30 sw app S>idle [main;second]"
                    " / 70 idle wakes app / 70 sw idle R>app")
        assert done.fold() == {"app;main;first;[blocked]": 10, "worker;main;second;[blocked]": 40}
        assert list(done.states()) == list(done.states("--comm", "^worker$")) == ["worker"]
        done.run("thread-states", "--comm", "^app$", status=1)

    def test_selected_time_clips_intervals(self, case):
        done = case("0 sw app S>idle / 300 idle wakes app / 320 sw idle R>app / 400 sw app S>idle")
        assert done.states("--time", "100.0001,100.00035") == {
            "app": {"blocked": 200, "woken": 20, "running": 30}}

    @pytest.mark.parametrize("form", ["file", "raw-states", "index-states", "shifted-states"])
    def test_every_encoding_of_the_state(self, tmp_path, form):
        statements = " / ".join(
            f"{100 * n} sw {name} {letter}>idle / {100 * n + 10} sw idle R>{name}"
            f" / {100 * n + 20} sw {name} X>idle"
            for n, (name, letter) in enumerate(zip("abcdef", ["R", "R+", "S", "D", "T", "t"])))
        done = in_form(tmp_path, statements, FORMS[form], recorded="sched_switch")
        assert done.fold() == {
            "a;[runnable:preempted]": 10, "b;[runnable:preempted]": 10, "c;[unsplit]": 10,
            "d;[unsplit]": 10, "e;[unsplit:stopped]": 10, "f;[unsplit:stopped]": 10}


class TestReasons:
    @pytest.mark.parametrize("letter, kernel, reason", [
        ("S", "do_futex;futex_wait", "futex"),
        ("S", "hrtimer_nanosleep;do_nanosleep", "sleep"),
        ("D", "vfs_read;io_schedule", "disk"),
        ("S", "tcp_recvmsg;sk_wait_data", "net"),
        ("S", "vfs_read;pipe_read", "pipe"),
        ("S", "do_epoll_wait;ep_poll", "poll"),
        ("S", "kernel_wait4;do_wait", "child"),
        ("D", "exc_page_fault;handle_mm_fault", "fault"),
        ("D", "vfs_write;__mutex_lock.constprop.0", "kernel-lock"),
        ("D", "handle_mm_fault;filemap_fault;io_schedule", "disk"),
        ("D", "tcp_sendmsg;handle_mm_fault", "fault"),
        ("I", "worker_thread", "idle"),
        ("P", "smpboot_thread_fn", "idle"),
        ("T", "do_signal_stop", "stopped"),
        ("t", "ptrace_stop", "stopped"),
        ("D", "some_driver", None),
    ])
    def test_reason(self, case, letter, kernel, reason):
        frames = ";".join(f"{name}_[k]" for name in [*kernel.split(";"), "schedule"])
        done = case(f"0 sw app {letter}>idle [{frames}] / 9 idle wakes app / 9 sw idle R>app")
        assert done.fold() == {f"app;{frames};[blocked{f':{reason}' if reason else ''}]": 9}

    def test_user_frames_give_no_reason(self, case):
        done = case("0 sw app S>idle [futex_wait] / 9 idle wakes app / 9 sw idle R>app")
        assert done.fold() == {"app;futex_wait;[blocked]": 9}


class TestWakeups:
    def test_woken_while_leaving(self, case):
        done = case("0 cpu1 b wakes a / 2 cpu0 sw a S>idle / 5 cpu0 sched_wakeup a"
                    " / 9 cpu0 sw idle R>a")
        assert done.intervals("a")[-2:] == [("blocked", 2, 5), ("woken", 5, 9)]
        assert done.wakers("^a$") == {"b": 3}

    def test_a_lone_waking_before_the_switch_out_ends_the_wait_at_once(self, case):
        done = case("0 cpu0 sw idle R>a / 10 cpu1 b wakes a / 12 cpu0 sw a S>idle"
                    " / 19 cpu0 sw idle R>a")
        assert done.states()["a"] == {"running": 12, "woken": 7}

    def test_a_later_waking_overrides_an_early_one(self, case):
        done = case("0 cpu0 sw idle R>a / 10 cpu1 b wakes a / 12 cpu0 sw a S>idle"
                    " / 15 cpu1 sw b S>c / 50 cpu1 c wakes a / 60 cpu0 sw idle R>a")
        assert done.states()["a"] == {"running": 12, "blocked": 38, "woken": 10}
        assert done.wakers("^a$") == {"c": 38}

    def test_a_cancelled_sleep_does_not_end_the_next_one(self, case):
        done = case("0 cpu0 sw idle R>a / 10 cpu1 b wakes a / 11 cpu1 b sched_wakeup a"
                    " / 12 cpu0 sw a S>idle / 90 cpu1 sw b S>idle")
        assert done.states()["a"] == {"running": 12, "blocked": 78}

    def test_waking_a_preempted_thread_changes_nothing(self, case):
        done = case("0 sw idle R>a / 10 sw a R+>b / 20 b wakes a / 21 b sched_wakeup a"
                    " / 30 sw b S>a")
        assert done.states()["a"] == {"running": 10, "preempted": 20}

    def test_an_interrupt_is_a_waker_of_its_own(self, case):
        done = case("0 sw db D>calc [main;fsync]"
                    f" / 70 calc wakes db, hard irq [spin;{IRQ};disk_done_[k]] / 75 sw calc R>db")
        assert done.wakers("db") == {f"disk_done_[k];{IRQ};[interrupt]": 70}
        path = done.run("critical-path", "--comm", "db", "--format", "folded").folded()
        assert sum(path.values()) == 75
        assert not any("calc" in stack or "spin" in stack for stack in path)

    @pytest.mark.parametrize("level", ["hard", "soft"])
    def test_the_flags_alone_reveal_an_interrupt(self, tmp_path, level):
        done = in_form(tmp_path,
                       f"0 sw db D>calc / 70 calc wakes db, {level} irq / 75 sw calc R>db")
        assert done.wakers("db") == {"[interrupt]": 70}

    def test_remote_wakeup(self, case):
        done = case("0 cpu1 sw cons S>idle / 50 cpu0 prod wakes cons"
                    " / 53 cpu1 sched_wakeup cons, in idle / 55 cpu1 sw idle R>cons")
        assert done.states()["cons"] == {"blocked": 53, "woken": 2}
        assert done.wakers("cons") == {"prod": 53}

    @pytest.mark.parametrize("bystander, delivery", [
        ("idle", ""), ("calc", f", hard irq [spin;{REMOTELY}]")])
    def test_remote_wakeup_alone_has_no_waker(self, case, bystander, delivery):
        done = case(f"0 cpu1 sw cons S>{bystander} / 53 cpu1 sched_wakeup cons{delivery}"
                    f" / 55 cpu1 sw {bystander} R>cons")
        assert done.wakers("cons") == {"[unknown]": 53}

    def test_wakeup_in_the_wakers_context_names_it(self, case):
        done = case(f"0 sw cons S>prod / 53 prod sched_wakeup cons [post;{WAKE_UP}]"
                    " / 55 sw prod R>cons")
        assert done.wakers("cons") == {f"{WAKE_UP};post;prod": 53}

    def test_duplicated_wakeups_count_once_and_keep_the_fuller_stack(self, case):
        done = case(f"0 sw cons S>prod / 50 prod wakes cons [{WAKE_UP}]"
                    f" / 51 prod wakes cons [post;{WAKE_UP}] / 55 sw prod R>cons",
                    tasks=["cons", "prod"])
        assert done.states()["cons"] == {"blocked": 50, "woken": 5}
        assert done.wakers("cons") == {f"{WAKE_UP};post;prod": 50}

    def test_convoy(self, case):
        wait, wake = "[work;pthread_mutex_lock;futex_wait_[k]]", "[work;pthread_mutex_unlock;" \
            f"futex_wake_[k];{WAKE_UP}]"
        done = case(f"""
            thread h / thread w1 process=h / thread w2 process=h
            0 cpu0 sw idle R>h / 1 cpu1 sw idle R>w1 / 2 cpu2 sw idle R>w2
            10 w1 futex wait mutex val=2 / 10 sw w1 S>idle {wait}
            20 w2 futex wait mutex val=2 / 20 sw w2 S>idle {wait}
            100 h futex wake mutex val=1 / 100 h wakes w1 {wake} / 100 h futex_exit 1
            100 cpu1 sw idle R>w1 / 100 w1 futex_exit
            130 w1 futex wake mutex val=1 / 130 w1 wakes w2 {wake} / 130 w1 futex_exit 1
            130 cpu2 sw idle R>w2 / 130 w2 futex_exit""")
        holders = Counter()
        for stack, weight in done.run("lock-report", "--format", "folded").folded().items():
            holders[stack.split(";")[1]] += weight
        assert holders == {"h": 170, "w1": 30}

    TIMED_SLEEP = "0 app switch_in / 5 app timer 100 / 10 sw app S>idle / 130 sw idle R>app"

    def test_a_timers_expiry_stands_in_for_the_wakeup(self, case):
        assert case(self.TIMED_SLEEP, tasks=["app"]).states() == {
            "app": {"running": 10, "blocked": 90, "woken": 30}}

    def test_a_timer_needs_the_monotonic_clock(self, case):
        assert case(self.TIMED_SLEEP, tasks=["app"], monotonic=False).states() == {
            "app": {"running": 10, "unsplit": 120}}

    def test_a_timer_that_had_not_expired_splits_nothing(self, case):
        done = case(self.TIMED_SLEEP.replace("timer 100", "timer 900"), tasks=["app"])
        assert done.states() == {"app": {"running": 10, "unsplit": 120}}


class TestSpans:
    OPEN = "0 cpu0 sw a S>idle [main;nap] / 900 cpu1 sw b S>idle"

    @pytest.mark.parametrize("options, state", [
        ({}, "blocked"),
        ({"recorded": "sched_switch"}, "unsplit"),
        ({"recorded": f"sched_switch switch-events {WAKES}", "tasks": ["a", "b"]}, "unsplit"),
        ({"recorded": f"sched_switch {WAKES}", "tasks": ["a", "b"]}, "uncertain"),
    ])
    def test_open_at_the_end(self, case, options, state):
        assert case(self.OPEN, **options).fold() == {f"a;main;nap;[{state}]": 900}

    def test_a_thread_runs_to_the_captures_end(self, case):
        assert case("0 cpu0 sw idle R>a / 900 cpu1 sw b S>idle").states()["a"] == {"running": 900}

    def test_a_span_starts_at_the_first_event_that_names_the_thread(self, case):
        done = case("0 sw idle R>a / 100 a wakes b / 130 sw a S>b / 200 sw b S>idle")
        assert done.states()["b"] == {"woken": 30, "running": 70}

    def test_a_new_thread_is_runnable_from_its_creation(self, case):
        done = case("0 sw idle R>a / 10 a spawns b / 12 a sched_wakeup_new b / 50 sw a S>b"
                    " / 60 sw b S>idle")
        assert done.intervals("b") == [("woken", 10, 50), ("running", 50, 60)]

    @pytest.mark.parametrize("letter", "XZ")
    def test_a_span_ends_at_the_last_switch(self, case, letter):
        done = case(f"0 sw idle R>a / 10 a exits / 12 sw a R+>b / 20 sw b S>a"
                    f" / 25 sw a {letter}>idle / 900 sw idle R>b")
        assert done.states()["a"] == {"running": 17, "preempted": 8}

    def test_a_span_ends_at_the_exit_where_no_last_switch_is_recorded(self, case):
        done = case("0 a switch_in / 10 a exits / 900 b switch_in", tasks=["a", "b"])
        assert done.states()["a"] == {"running": 10}

    def test_a_silent_thread_has_a_span_of_0(self, case):
        done = case("thread a / thread quiet process=a / 0 a switch_in / 10 a switch_out S",
                    tasks=["a", "quiet"])
        assert done.states() == {"a": {"running": 10}, "quiet": {}}


class TestIdentity:
    def test_container(self, case):
        done = case("thread app tid=7 global_tid=5007 / 0 sw app S>idle / 40 sw idle R>app",
                    recorded="sched_switch")
        assert [(row["tid"], row["global_tid"], totals(row)) for row in done.rows()] == [
            ("7", "5007", {"unsplit": 40})]

    def test_an_id_inside_a_container_may_equal_anothers_outside(self, case):
        done = case("thread a tid=7 global_tid=9 / thread b tid=9 global_tid=11"
                    " / 0 sw a S>b / 30 b wakes a / 40 sw b S>a / 45 sw a S>idle")
        assert done.states() == {"a": {"blocked": 30, "woken": 10, "running": 5},
                                 "b": {"running": 40, "blocked": 5}}

    def test_a_thread_met_before_the_container_shows_is_still_one_thread(self, case):
        done = case("thread app tid=7 global_tid=5007 / 0 idle wakes app / 5 sw idle R>app"
                    " / 9 app sample / 40 sw app S>idle")
        assert [(row["tid"], totals(row)) for row in done.rows()] == [
            ("7", {"woken": 5, "running": 35})]

    def test_a_reused_tid_is_a_new_thread(self, case):
        done = case("thread old tid=50 / 0 sw idle R>old / 10 old exits / 11 sw old X>shell"
                    " / 100 shell forks new tid=50 / 105 sw shell S>new / 130 sw new S>idle")
        assert {row["comm"]: totals(row) for row in done.rows("-t", "50")} == {
            "old": {"running": 11}, "new": {"woken": 5, "running": 25}}

    def test_a_reused_tid_is_noticed_without_its_fork(self, case):
        done = case("thread old tid=50 / 0 sw idle R>old / 11 sw old X>idle"
                    " / thread new tid=50 / 105 sw idle R>new / 130 sw new S>idle")
        assert {row["comm"]: totals(row) for row in done.rows() if totals(row)} == {
            "old": {"running": 11}, "new": {"running": 25}}

    @pytest.mark.parametrize("form", ["file", "text", "text-full"])
    def test_exec_by_a_thread_that_is_not_the_leader(self, tmp_path, form):
        done = in_form(tmp_path, """thread leader / thread worker process=leader
            0 cpu0 sw idle R>leader / 0 cpu1 sw idle R>worker
            20 leader exits / 21 sw leader Z>idle / 30 worker execs tool
            50 sw worker S>idle / 70 cpu1 idle wakes worker / 75 cpu1 sw idle R>worker""",
                       FORMS[form], recorded="sched_switch sched_waking")
        assert done.states() == {"leader": {"running": 21},
                                 "tool": {"running": 50, "blocked": 20, "woken": 5}}


class TestRecordingStyles:
    NAP = ("0 sw idle R>app / 10 sw app S>other [main;nap] / 50 other wakes app"
           " / 52 other sched_wakeup app / 60 sw other R>app / 100 sw app R>other [main;spin]"
           " / 130 sw other S>app / 135 sw app S>idle")

    @pytest.mark.parametrize("recorded, wait", [
        ("sched_switch sched_wakeup", {"blocked": 42, "woken": 8}),
        ("sched_switch sched_waking sched_wakeup_new", {"blocked": 40, "woken": 10}),
        (f"sched_switch {WAKES}", {"blocked": 42, "woken": 8}),
        (f"switch-events {WAKES}", {"blocked": 42, "woken": 8}),
        ("sched_switch", {"unsplit": 50}),
        ("switch-events", {"unsplit": 50}),
    ])
    def test_system_wide(self, case, recorded, wait):
        assert case(self.NAP, recorded=recorded).states()["app"] == {
            "running": 55, "preempted": 30, **wait}

    def test_a_switch_recorded_twice_counts_once_at_the_tracepoints_time(self, case):
        done = case(self.NAP, recorded="sched_switch switch-events sched_wakeup", switch_delay=1)
        assert done.states()["app"] == {"running": 55, "preempted": 30, "blocked": 43, "woken": 8}
        assert [(row["voluntary"], row["involuntary"]) for row in done.rows("--comm", "app")] == [
            ("2", "1")]

    def test_switch_records_take_their_stacks_from_context_switch_samples(self, case):
        done = case(self.NAP, recorded="switch-events context-switches")
        assert done.fold("--comm", "app") == {"app;main;nap;[unsplit]": 50,
                                              "app;main;spin;[runnable:preempted]": 30}

    def test_per_process_reports_the_traced_threads_only(self, case):
        done = case(self.NAP, recorded=f"sched_switch switch-events {WAKES}", tasks=["app"])
        assert done.states() == {"app": {"running": 55, "unsplit": 50, "preempted": 30}}

    def test_a_missing_switch_in_is_uncertain(self, case):
        done = case(self.NAP, recorded=f"sched_switch {WAKES}", tasks=["app"])
        result = done.run("offcpu-fold")
        assert result.folded() == {"app;main;nap;[uncertain]": 90, "app;main;spin;[uncertain]": 35}
        assert "100%" in result.err and "--switch-events" in result.err
        assert "no-switch-ins" in done.findings()

    def test_uncertainty_ends_at_the_threads_next_event(self, case):
        done = case("0 sw app S>idle / 60 sw idle R>app / 70 app sample / 100 sw app S>idle",
                    tasks=["app"])
        assert done.intervals("app") == [("uncertain", 0, 70), ("running", 70, 100)]

    def test_a_wakeup_shows_part_of_it_to_be_blocked(self, case):
        done = case("0 cpu0 sw a S>idle / 40 cpu1 b wakes a / 50 cpu0 sw idle R>a"
                    " / 100 cpu0 sw a S>idle", tasks=["a", "b"])
        assert done.intervals("a") == [("blocked", 0, 40), ("uncertain", 40, 100)]

    def test_on_some_cpus_a_thread_may_have_run_on_the_others(self, case):
        done = case("0 cpu1 sw idle R>a / 10 cpu1 sw a S>idle / 20 cpu0 sw idle R>a"
                    " / 80 cpu0 sw a S>idle / 90 cpu1 idle wakes a / 95 cpu1 sw idle R>a"
                    " / 100 cpu1 sw a S>idle", cpus=[1])
        assert done.states() == {"a": {"running": 15, "uncertain": 80, "woken": 5}}

    def test_on_some_cpus_a_thread_woken_onto_another_may_have_run_there(self, case):
        done = case("0 cpu1 sw a S>idle / 10 cpu1 idle sched_wakeup a target=0"
                    " / 20 cpu0 sw idle R>a / 80 cpu0 sw a S>idle / 95 cpu1 sw idle R>a", cpus=[1])
        assert done.states() == {"a": {"uncertain": 95}}

    def test_subsampled_switches_are_refused(self, case):
        done = case(self.NAP, frequency=99)
        assert "subsampled" in done.run("offcpu-fold", status=1).err
        assert "subsampled" in done.findings()

    @pytest.mark.parametrize("form", [{}, {"raw_offcpu": True}, {"text": True}])
    def test_off_cpu_samples_are_unsplit(self, tmp_path, form):
        done = in_form(tmp_path, "1000 a offcpu 700 [main;nap] / 2000 a offcpu 50 [main;nap]"
                       " / 3000 b offcpu 9 [main;read]", form)
        assert done.fold() == {"a;main;nap;[unsplit]": 750, "b;main;read;[unsplit]": 9}

    def test_deferred_user_frames_arrive_after_the_wait(self, tmp_path):
        done = in_form(tmp_path, "0 sw app S>idle cookie=7 [schedule_[k]] / 40 idle wakes app"
                       " / 40 sw idle R>app / 45 app deferred 7 [main;nap]")
        assert done.fold() == {"app;main;nap;schedule_[k];[blocked]": 40}


class TestLosses:
    def test_a_loss_is_never_a_longer_wait(self, case):
        done = case("0 sw app S>idle / 10 idle wakes app / 11 sw idle R>app / 500 sw app S>idle"
                    " / 600 idle wakes app / 610 sw idle R>app / 700 sw app S>idle",
                    holes=[(0, 5, 550)])
        assert done.intervals("app") == [("uncertain", 0, 600), ("woken", 600, 610),
                                         ("running", 610, 700)]
        assert "lost-records" in done.findings()

    def test_nor_a_longer_run(self, case):
        done = case("0 sw idle R>app / 10 app sample / 20 sw app S>idle / 400 sw idle R>app"
                    " / 500 app sample / 520 sw app S>idle", holes=[(0, 15, 450)])
        assert done.intervals("app") == [("running", 0, 10), ("uncertain", 10, 500),
                                         ("running", 500, 520)]

    def test_a_loss_on_one_cpu_could_end_a_wait_that_began_on_another(self, case):
        done = case("0 cpu0 sw a S>idle / 0 cpu2 sw idle R>busy / 5 cpu1 sw b S>idle"
                    " / 20 cpu1 sw idle R>a / 30 cpu1 sw a S>idle / 50 cpu0 idle wakes a"
                    " / 51 cpu0 sw idle R>a / 90 cpu1 sw idle R>b / 100 cpu0 sw a S>idle",
                    holes=[(1, 10, 40)])
        assert done.states()["a"] == {"uncertain": 51, "running": 49}
        assert done.states()["busy"] == {"running": 100}

    def test_the_waking_of_a_later_wait_names_no_waker_for_this_one(self, case):
        done = case(f"0 cpu0 sw a S>idle / 10 cpu0 sched_wakeup a, hard irq [{REMOTELY}]"
                    " / 20 cpu0 sw idle R>a / 30 cpu0 sw a S>idle / 50 cpu1 b wakes a"
                    " / 60 cpu0 sw idle R>a", holes=[(0, 15, 40)])
        assert done.wakers("^a$") == {"[unknown]": 10}

    def test_an_early_waking_is_not_believed_across_a_hole(self, case):
        done = case("0 cpu0 sw idle R>a / 5 cpu1 b wakes a / 6 cpu1 b sched_wakeup a"
                    " / 7 cpu1 sw b S>c / 8 cpu1 c wakes a / 9 cpu1 c sample / 10 cpu0 sw a S>idle"
                    " / 14 cpu0 sched_wakeup a / 20 cpu0 sw idle R>a", holes=[(1, 6, 9)])
        assert done.wakers("^a$") == {"[unknown]": 4}

    def test_waits_clear_of_the_hole_stay_exact(self, case):
        done = case("0 sw a S>idle / 10 idle wakes a / 12 sw idle R>a / 20 a sample / 30 a sample"
                    " / 40 a sample / 50 sw a S>idle / 80 idle wakes a / 81 sw idle R>a",
                    holes=[(0, 25, 35)])
        assert done.states()["a"] == {"blocked": 40, "woken": 3, "running": 18, "uncertain": 20}
