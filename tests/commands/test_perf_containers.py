"""perf.data gives the same answer however it was stored and however it arrives."""
import bz2
import gzip
import lzma
import struct
import subprocess
import tarfile

import pytest
import zstandard

from support.perf_file import AUXTRACE, FINISHED_ROUND, SAMPLE, PerfFile, kind_of, patched, record
from support.relay import finding_ids, info, relay, relay_totals, states, totals
from support.synth import FORMS, Capture
from support.tools import BIN, TESTDATA, Result, run

BINARY_FORMS = {name: form for name, form in FORMS.items() if not form.get("text")}
WRAPPERS = {"gzip": gzip.compress, "xz": lzma.compress, "zstd": zstandard.compress}
WAITS = TESTDATA / "captures" / "waits.data"
ATTR, ID_INDEX, THREAD_MAP, FEATURE = 64, 69, 73, 80
SAMPLE_TIME_AT, SAMPLE_CPU_AT = 32, 40
ATTR_SAMPLE_TYPE_AT, ATTR_FLAGS_AT, ATTR_BRANCH_TYPE_AT = 32, 48, 80  # in a pipe's record


def take_apart(capture, folder, **form):
    *symbols, path = capture.write(folder, **form)
    return symbols, PerfFile(path.read_bytes())


@pytest.mark.parametrize("form", BINARY_FORMS.values(), ids=BINARY_FORMS)
def test_every_form_gives_the_same_stacks(tmp_path, form):
    result = run("offcpu-fold", *relay().write(tmp_path, **form))
    assert result.folded() == {"a;main;nap;schedule_[k];[blocked]": 16200,
                               "a;main;nap;schedule_[k];[runnable:woken]": 1800}
    assert result.err == ""


@pytest.mark.parametrize("wrap", [bytes, *WRAPPERS.values()], ids=["bare", *WRAPPERS])
@pytest.mark.parametrize("form", ["file", "pipe", "compressed", "compressed-pipe"])
def test_a_wrapper_or_a_pipe_changes_nothing(tmp_path, form, wrap):
    path = relay().write(tmp_path, **FORMS[form])[-1]
    path.write_bytes(wrap(path.read_bytes()))
    assert totals(states(path)) == relay_totals()
    assert totals(states(stdin=path.read_bytes())) == relay_totals()


def test_a_redirect_needs_no_temporary_file(tmp_path):
    with WAITS.open("rb") as capture:
        done = subprocess.run([BIN / "thread-states", "--format", "tsv"], stdin=capture,
                              env={"TMPDIR": str(tmp_path / "absent")}, capture_output=True)
    assert done.stdout == states(WAITS).raw


def test_file_mode_from_a_pipe_is_spooled_and_leaves_nothing(tmp_path):
    data = WAITS.read_bytes()
    assert states(stdin=data, env={"TMPDIR": str(tmp_path)}).raw == states(WAITS).raw
    assert not list(tmp_path.iterdir())
    assert "$TMPDIR" in states(stdin=data, env={"TMPDIR": str(tmp_path / "no")}, status=1).err


def test_perfs_closing_words_after_a_pipe_are_no_damage(tmp_path):
    symbols, file = take_apart(relay(), tmp_path, pipe=True)
    words = b"[ perf record: Woken up 1 times to write data ]\n"
    result = states(*symbols, stdin=bytes(file) + words)
    assert (totals(result), result.err) == (relay_totals(), "")


@pytest.mark.parametrize("pipe", [False, True])
def test_trace_payloads_and_unknown_records_are_skipped(tmp_path, pipe):
    symbols, file = take_apart(relay(), tmp_path, pipe=pipe)
    payload = file.records[file.samples()[3]] * 2000  # longer than any record, and like records
    file.records[file.samples()[10]:file.samples()[10]] = [
        record(AUXTRACE, struct.pack("<Q32x", len(payload))) + payload,
        record(40, b"from a later kernel"), record(200, b"odd"), record(32770, bytes(65527))]
    result = states(*symbols, stdin=bytes(file))
    assert (totals(result), result.err) == (relay_totals(), "")


def test_the_earliest_magic_and_header_are_read(tmp_path):
    _, file = take_apart(Capture("0 a sample / 1 a sample"), tmp_path)
    data = b"PERFFILE" + struct.pack("<Q", 72) + bytes(file)[16:]
    event = info(stdin=data)["events"][0]
    assert (event["name"], event["samples"]) == ("cpu-clock", 2)


def test_a_directory_may_be_named_by_its_header_file(tmp_path):
    folder = relay().write(tmp_path, directory=True)[-1]
    assert totals(states(folder / "data")) == relay_totals()
    assert totals(states("data", cwd=folder)) == relay_totals()
    assert "--threads" in states(stdin=(folder / "data").read_bytes(), status=1).err
    (folder / "data.0").unlink()
    assert "data.0" in states(folder, status=1).err


@pytest.mark.parametrize("content, advice", [
    (b"", "empty"), (b"main;work 10\n", "flamesvg"), (b"<svg></svg>", "fold-top"),
    (b"\x7fELF\0\0\0\0\0\0", "binary"), (bz2.compress(b"PERFILE2"), "unpack"),
    (tarfile.TarInfo("perf.data").tobuf(), "unpack")], ids=range(6))
def test_other_input_is_refused_with_advice(content, advice):
    (line,) = run("offcpu-fold", stdin=content, status=1).err.splitlines()
    assert advice in line


def test_counts_from_perf_stat_are_refused(tmp_path):
    _, file = take_apart(Capture(recorded="cpu-clock"), tmp_path, pipe=True)
    file.records.append(record(FEATURE, struct.pack("<Q", 19)))
    assert "perf stat report" in states(stdin=bytes(file), status=1).err


def test_any_other_directory_is_refused(tmp_path):
    assert "--threads" in states(tmp_path, status=1).err


def lengthened(file, laps, rounds=1):
    """The records of one lap of the relay, repeated in each round, CPU by CPU."""
    first = file.samples()[2]
    lap = [file.records[at] for at in file.samples()[2:]]
    records = file.records[:first]
    for first_lap in range(0, laps * rounds, laps):
        by_cpu = {0: [], 1: []}
        for number in range(first_lap, first_lap + laps):
            for data in lap:
                time, cpu = struct.unpack_from("<QI", data, SAMPLE_TIME_AT)
                by_cpu[cpu].append(patched(data, SAMPLE_TIME_AT, "Q", time + number * 10**6))
        records += by_cpu[1] + by_cpu[0] + [record(FINISHED_ROUND, b"")]
    return records


@pytest.mark.parametrize("has_temporary_files", [True, False])
def test_a_round_too_large_for_memory_is_put_in_order(tmp_path, has_temporary_files):
    laps = 30000
    _, file = take_apart(relay(1), tmp_path, pipe=True)
    file.records = lengthened(file, laps)
    folder = tmp_path if has_temporary_files else tmp_path / "absent"
    assert len(bytes(file)) > 12 << 20
    assert totals(states(stdin=bytes(file), env={"TMPDIR": str(folder)})) == relay_totals(laps)


def test_the_temporary_file_does_not_grow_with_the_rounds(tmp_path):
    laps, rounds = 20000, 8
    _, file = take_apart(relay(1), tmp_path, pipe=True)
    file.records = lengthened(file, laps, rounds)
    data = bytes(file)
    assert len(data) > rounds * 8 << 20
    three_rounds = len(data) * 3 // rounds
    done = subprocess.run(["prlimit", f"--fsize={three_rounds}", BIN / "thread-states", "--format",
                           "tsv"], input=data, capture_output=True, check=True)
    assert totals(Result(0, done.stdout, "")) == relay_totals(laps * rounds)


def test_many_cpus_in_one_round_are_merged(tmp_path):
    capture = Capture()
    for lap in range(3):
        for cpu in range(256):  # each thread moves on to the next CPU
            capture.add(f"{lap * 1000 + cpu} cpu{(cpu + lap) % 256} sw idle R>t{cpu}")
        for cpu in range(256):
            capture.add(f"{lap * 1000 + cpu + 500} cpu{(cpu + lap) % 256} sw t{cpu} R>idle")
    rows = states(*capture.write(tmp_path, round_size=10**9)).tsv()
    assert [row["running_ns"] for row in rows] == ["1500000"] * 256


def test_records_that_break_the_round_rule_are_still_sorted(tmp_path):
    symbols, file = take_apart(relay(), tmp_path, round_size=4)
    file.records.append(file.records.pop(file.samples()[5]))
    result = states(*symbols, stdin=bytes(file))
    assert (totals(result), result.err) == (relay_totals(), "")


def change_attrs(file, offset, change):
    for at, data in enumerate(file.records):
        if kind_of(data) == ATTR:
            file.records[at] = patched(data, offset, "Q",
                                       change(struct.unpack_from("<Q", data, offset)[0]))


def test_overwritten_buffers_leave_their_start_uncertain(tmp_path):
    _, file = take_apart(relay(), tmp_path, pipe=True)
    change_attrs(file, ATTR_FLAGS_AT, lambda flags: flags | 1 << 27)
    samples = [file.records[at] for at in file.samples()]
    on = {cpu: [data for data in samples if data[SAMPLE_CPU_AT] == cpu] for cpu in (0, 1)}
    file.records[file.samples()[0]:] = on[0][::-1][:30] + on[1][::-1]  # CPU 0 keeps ten laps
    result = states(stdin=bytes(file))
    assert "overwritten" in finding_ids(stdin=bytes(file))
    assert totals(result)["blocked"] == relay_totals(10)["blocked"]


def test_lbr_call_stacks_give_the_user_frames(tmp_path):
    capture = Capture("0 a sample [main;serve;parse] / 1 a sample [main;serve;parse]")
    symbols, file = take_apart(capture, tmp_path, pipe=True)
    change_attrs(file, ATTR_SAMPLE_TYPE_AT, lambda fields: fields | 1 << 11)
    change_attrs(file, ATTR_BRANCH_TYPE_AT, lambda _: 1 | 1 << 11 | 1 << 17)
    for at in file.samples():
        head, chain = file.records[at][8:-40], file.records[at][-40:]
        _, marker, parse, serve, main = struct.unpack("<5Q", chain)
        calls = [serve, parse & ~15, 0, main, serve & ~15, 0]  # from, to, flags
        words = [2, marker, parse, 2, 0, *calls]
        file.records[at] = record(SAMPLE, head + struct.pack("<11Q", *words), misc=2)
    assert run("oncpu-fold", *symbols, stdin=bytes(file)).folded() == {"a;main;serve;parse": 2}


@pytest.mark.parametrize("evidence", ["index", "command-line", "killed"])
@pytest.mark.parametrize("options, scope", [
    ({}, "system"), ({"cpus": [1]}, "some-cpus"), ({"tasks": ["a"]}, "tasks")])
def test_the_scope_is_known(tmp_path, options, scope, evidence):
    _, file = take_apart(relay(**options), tmp_path)
    if evidence == "command-line":  # old versions of perf write neither of these
        file.records = [r for r in file.records if kind_of(r) not in (ID_INDEX, THREAD_MAP)]
    assert info(stdin=file.killed() if evidence == "killed" else bytes(file))["scope"] == scope


class WithLine(Capture):
    def __init__(self, line):
        super().__init__("0 sw a S>idle / 5 idle wakes a / 9 sw idle R>a")
        self.line = line

    def command_line(self, recording):
        return self.line.split()


@pytest.mark.parametrize("line, fix", [
    ("perf record -e sched:sched_switch --exclude-perf -a", "perf record -e sched:sched_switch -a"),
    ("perf record -e sched:sched_waking --filter pid==1", "perf record -e sched:sched_waking"),
    ("perf record -e sched:* -e raw_syscalls:sys_enter --filter id==202 -a", None),
    ("perf record -e sched:* -a -- tool --filter x", None)])
def test_filtered_scheduler_events_are_reported(tmp_path, line, fix):
    findings = info(*WithLine(line).write(tmp_path))["findings"]
    fixes = {finding["id"]: finding["fix"] for finding in findings}
    assert fixes.get("filtered") == (fix and f"{fix} -g")  # which cures the lack of stacks too


def test_a_cgroup_is_not_the_whole_machine(tmp_path):
    capture = WithLine("perf record -e sched:sched_switch -a -G web")
    assert info(*capture.write(tmp_path))["scope"] == "tasks"


@pytest.mark.parametrize("fields, is_refused", [(0, False), (1 << 8, True)])
def test_a_period_thins_switches_only_if_samples_carry_none(tmp_path, fields, is_refused):
    _, file = take_apart(relay(), tmp_path, pipe=True)
    change_attrs(file, ATTR_SAMPLE_TYPE_AT - 8, lambda _: 10)
    change_attrs(file, ATTR_SAMPLE_TYPE_AT, lambda old: old & ~fields)
    for at in file.samples() * is_refused:
        file.records[at] = record(SAMPLE, file.records[at][8:48] + file.records[at][56:], misc=1)
    assert ("subsampled" in finding_ids(stdin=bytes(file))) == is_refused


@pytest.mark.parametrize("timers, blocked", [
    ("1 a timer 300", 290),
    ("1 a timer 370", 310),  # it expired within its slack of 50
    ("1 a timer 371", None),
    ("1 a timer 300 / 2 a timer 50 function=perf_swevent_hrtimer", 290),
    ("1 a timer 300 function=timerfd_tmrproc", None),
    ("1 a timer 5 / 6 a timer 300 slack=0", 290)])
def test_only_a_sleeps_own_timer_splits_it(tmp_path, timers, blocked):
    capture = Capture(f"0 sw idle R>a / {timers} / 10 sw a S>idle / 320 sw idle R>a",
                      recorded="sched_switch hrtimer_start")
    assert totals(states(*capture.write(tmp_path))).get("blocked") == blocked


def test_a_timer_started_by_the_switch_itself_does_not_end_the_wait(tmp_path):
    capture = Capture("""
        0 a switch_in / 10 a switch_out S
        498 cpu0 a timer 1500 function=perf_swevent_hrtimer / 500 a switch_in""", tasks=["a"])
    assert totals(states(*capture.write(tmp_path))) == {"running": 10, "unsplit": 490}


@pytest.mark.parametrize("encoding, state", [("modern", "blocked"), ("raw", "unsplit")])
def test_old_switch_records_do_not_say_that_a_thread_blocked(tmp_path, encoding, state):
    """Before Linux 4.17 a preempted thread's record looks the same as a sleeper's."""
    capture = Capture("0 sw idle R>a / 10 sw a S>b / 50 sw b S>idle",
                      recorded="switch-events sched_waking")
    assert totals(states(*capture.write(tmp_path, states=encoding))) == {"running": 10, state: 40}


@pytest.mark.parametrize("is_swapped", [False, True])
def test_single_off_cpu_samples_find_their_thread(tmp_path, is_swapped):
    capture = Capture("thread app tid=7 / thread worker process=app tid=9 / 900 worker offcpu 700")
    data = capture.write(tmp_path, raw_offcpu=True)[-1].read_bytes()
    payload = struct.pack("<IIQ", 7, 9, 700000)
    assert payload in data
    data = data.replace(payload, struct.pack("<IIQ", 9, 7, 700000) if is_swapped else payload)
    (row,) = (row for row in states(stdin=data).tsv() if row["unsplit_ns"] != "0")
    assert (row["pid"], row["tid"], row["unsplit_ns"]) == ("7", "9", "700000")


@pytest.mark.parametrize("arch, bits", [("x86_64", 64), ("aarch64", 64), ("i686", 32)])
def test_raw_system_calls_give_the_futex(tmp_path, arch, bits):
    capture = Capture("""
        thread a / thread b process=a / 0 cpu0 sw idle R>a / 0 cpu1 sw idle R>b
        9 a futex wait 0x5000 val=2 / 10 sw a S>idle / 99 b futex wake 0x5000 val=1
        100 b wakes a / 101 b futex_exit 1 / 110 cpu0 sw idle R>a / 111 a futex_exit""",
                      recorded="sched_switch sched_waking sys_enter sys_exit", arch=arch)
    report = run("lock-report", "--format", "json", *capture.write(tmp_path, bits=bits)).json()
    assert [(lock["address"], lock["wait_ns"]) for lock in report["locks"]] == [("0x5000", 90000)]
