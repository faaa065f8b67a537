"""The reader that the folded commands share, seen through fold-filter."""
import gzip
import lzma
from fractions import Fraction

import pytest
import zstandard
from support.profiles import as_text, lines, random_stacks, summed, write_all
from support.tools import BIN, TESTDATA, output_and_peak, run

CLEAN = "app;main 10\napp;main;read 20\nidle 3\n"


def read(text, *options, **checks):
    return run("fold-filter", *options, stdin=text, **checks)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.replace("idle", "\ufeffidle"),
        "\n\n" + CLEAN.replace("\n", "\n \n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "    "),
        CLEAN.replace("\n", "  \n"),
        CLEAN.rstrip(),
        "# interval 10\n" + CLEAN + "#interval 20\n",
        "idle 1\napp;main;read 20\napp;main 1e1\nidle 2.0\n",
    ],
)
def test_ways_of_saving_a_file_make_no_difference(text):
    result = read(text)
    assert (result.out, result.err) == (CLEAN, "")


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, zstandard.compress])
def test_compressed_input(compress, tmp_path):
    (tmp_path / "packed").write_bytes(compress(CLEAN.encode()))
    assert read(b"", tmp_path / "packed").out == read(compress(CLEAN.encode())).out == CLEAN


def test_a_truncated_archive_is_refused():
    packed = gzip.compress(as_text(random_stacks(0, 50_000)).encode())
    assert "truncated" in read(packed[: len(packed) * 3 // 4], status=1).err


def test_a_frame_may_end_in_a_number():
    text = lines("app;worker 7 30 / app;main 10")
    assert read(text).folded() == {"app;worker 7": 30, "app;main": 10}


def test_columns_override_the_guess():
    text = lines("a;w 7 30 / a;w 7 1")
    assert read(text).out == "a;w 14 31\n"
    assert read(text, "--columns", 1).out == "a;w 7 31\n"
    result = read(text + "a;x 5\n", "--columns", 2)
    assert result.out == "a;w 14 31\n" and "line 3" in result.err


def test_the_last_line_of_a_long_stream_can_settle_the_columns():
    result = read("a;worker 7 1\n" * 200_000 + "a;main 5\n")
    assert result.folded() == {"a;worker 7": 200_000, "a;main": 5}
    assert "line 200001" in result.err and "[mixed-columns]" in result.err


def test_counting_the_columns_does_not_keep_the_file_in_memory(tmp_path):
    path, size = tmp_path / "two-columns", 128 << 20
    path.write_bytes((b"f" * 1019 + b" 1 2\n") * (size // 1024))
    output, peak = output_and_peak(BIN / "fold-filter", path)
    *_, before, after = output.split()
    path.unlink()
    assert (int(before), int(after)) == (size // 1024, size // 512)
    assert peak < size * 0.75


def test_fractions_and_exponents():
    stacks = read(lines("app;a 2e3 / app;b 0.5 / app;c 1999.5 / app;d 25E-2")).folded()
    assert stacks == {"app;a": 2000, "app;b": 0.5, "app;c": 1999.5, "app;d": 0.25}
    assert read("a 0.1\n" * 10).out == "a 1\n"
    assert read("a 0.0000000015\n").folded() == {"a": Fraction(2, 10**9)}


def test_large_counts_are_exact():
    assert read(f"a {2**53}\na 1\n").out == f"a {2**53 + 1}\n"
    assert read(f"a {2**64 - 2}\na 1\n").out == f"a {2**64 - 1}\n"


@pytest.mark.parametrize("second", [f"b {2**64 - 1}", f"b {2**64}", "b 1e400", "b " + "9" * 99])
def test_overflow_is_an_error(second):
    error = read(f"a 1\n{second}\n", status=1).err
    assert "line 2" in error and "64 bits" in error


def test_overflow_across_files(tmp_path):
    paths = write_all(tmp_path, f"a {2**63}\n", f"b {2**63}\n")
    assert "64 bits" in read("", *paths, status=1).err


@pytest.mark.parametrize(
    "bad, cause",
    [
        ("Tracing off-CPU time (us) of all threads... Hit Ctrl-C to end.", "not end in a count"),
        ("a;b -5", "negative"),
        ("a;b nan", "not end in a count"),
        ("12", "no stack"),
    ],
)
def test_a_bad_line_is_skipped_and_reported(bad, cause):
    result = read(f"\n{bad}\n{CLEAN}")
    assert result.out == CLEAN
    assert "line 2" in result.err and cause in result.err
    assert read(f"{bad}\n{CLEAN}", "--strict", status=3).out == CLEAN


def test_many_bad_lines_are_counted():
    error = read(CLEAN + "oops\n" * 1000).err
    assert "1,000 lines" in error and len(error.splitlines()) < 10


@pytest.mark.parametrize(
    "data, cause",
    [
        (CLEAN.encode("utf-16"), "UTF-16"),
        (CLEAN.encode("utf-16-le"), "UTF-16"),
        (b"a;b 2\na;c 1,5\n", "line 2: the count '1,5' has a decimal comma"),
        ((TESTDATA / "captures/task.data").read_bytes(), "offcpu-fold"),
        (b"", "empty"),
        (b"# nothing\n", "empty"),
        (b"Dear reader,\nthis is prose.\n", "no folded stacks"),
    ],
    ids=range(7),
)
def test_refusals_name_the_cause(data, cause):
    result = read(data, status=1)
    assert cause in result.err and not result.raw


def test_names_keep_their_bytes():
    data = b"#1;b\x1bc;\xff\xfe;</title><script> 5\n"
    assert read(data).raw == data


def test_a_very_deep_stack():
    text = "f;" * 500_000 + "g 1\n"
    assert read(text).out == text


def test_an_endless_line_is_refused():
    assert "line 2: the line is longer" in read("a;b 1\n" + "f;" * (17 << 20), status=1).err


def test_large_input_is_summed_and_sorted_bytewise(tmp_path):
    stacks = random_stacks(1, 120_000)
    text = as_text(stacks[:100_000]) + "oops\n" + as_text(stacks[100_000:])
    expected = b"".join(sorted(as_text(summed(stacks).items()).encode().splitlines(True)))
    for result in read(text), read("", *write_all(tmp_path, text)):
        assert result.raw == expected
        assert "line 100001:" in result.err


def test_files_add_up(tmp_path):
    paths = write_all(tmp_path, "a;b 1\n", "", "c 2\na;b 3")
    result = read("c 5\n", *paths, "-")
    assert result.out == "a;b 4\nc 7\n" and "1.folded: is empty" in result.err


def test_files_must_agree(tmp_path):
    timed, counted, paired = write_all(tmp_path, "a;[running] 1\n", "a 2\n", "a 1 2\n")
    assert "cannot mix units" in read("", timed, counted, status=1).err
    assert read("", timed, counted, "--unit", "us").out == "a 2\na;[running] 1\n"
    assert "two counts" in read("", counted, paired, status=1).err


OFFCPUTIME = """\
Tracing off-CPU time (us) of all threads by user + kernel stack... Hit Ctrl-C to end.
^C
    schedule
    vfs_read
    --
    Vec<[u8; 4]>::fill
    main
    -                my app 2 (123)
        1500

    [Missed Kernel Stack]
    -                idle (7)
        25

"""
LIBBPF_TOOLS = """\
    #0  0xffffffff81138b35 schedule+0x15
    #1  0x00007f3a1c2d4e5f read+0xf (/lib/libc.so.6+0x4e5f)
    -                app (9)
        40
"""
OLD_PROFILE = """\
    ffffffff81785085 b'copy_page'
    00007f3a1c2d4e5f add
    -                cp (9)
        3
"""
OFFWAKETIME = """\
    waker:           writer 2 51
    write
    -
    try_to_wake_up
    --               --
    schedule
    -
    read
    target:          reader 52
        900
"""
OLD_OFFWAKETIME = """\
    waker:           swapper/0
    ffffffff810df082 hrtimer_wakeup
    -                -
    ffffffff81785085 schedule
    target:          vmstat
        70
"""
WAKEUPTIME = """\
    target:          worker 7
    ffffffff812037b6 pollwake
    waker:           sshd
        8
"""
STACKCOUNT = """\
  malloc
  main
    app [11923]
    6
"""
BPFTRACE = """\
Attaching 2 probes...
^C

@[
    schedule+12
    do_syscall_64+5
,
    operator+(A, B)+1
    main+20
, app]: 1500
@[
,
    0x7f3a1c2d4e5f
, worker]: 25
"""
BPFTRACE_USER_FIRST = """\
@us[app,
    read+1
    main+20
,
    schedule+12
    entry_SYSCALL_64_after_hwframe+99
]: 4
"""
BPFTRACE_PERF_STYLE = """\
@[
\t7f3a1c2d4e5f read+15 (/lib/libc.so.6)
\t55d0c0de1234 main+20 (/usr/bin/app)
]: 2
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text, expected",
    [
        (
            OFFCPUTIME,
            "idle;[Missed Kernel Stack] 25 / "
            "my app 2;main;Vec<[u8: 4]>::fill;-;vfs_read;schedule 1500",
        ),
        (LIBBPF_TOOLS, "app;read;schedule 40"),
        (OLD_PROFILE, "cp;add;copy_page 3"),
        (OFFWAKETIME, "reader;read;-;schedule;--;try_to_wake_up;-;write;writer 2 900"),
        (OLD_OFFWAKETIME, "vmstat;schedule;--;hrtimer_wakeup;swapper/0 70"),
        (WAKEUPTIME, "sshd;pollwake;worker 7 8"),
        (STACKCOUNT, "app;main;malloc 6"),
        (
            BPFTRACE,
            "app;main;operator+(A, B);do_syscall_64;schedule 1500 / worker;0x7f3a1c2d4e5f 25",
        ),
        (BPFTRACE_USER_FIRST, "app;main;read;entry_SYSCALL_64_after_hwframe;schedule 4"),
        (BPFTRACE_PERF_STYLE, "main;read 2"),
        ("@calls[bash, read]: 3\n", "bash;read 3"),
    ],
    ids=range(11),
)
def test_the_output_of_tracers(text, expected, newline):
    result = read(text.replace("\n", newline))
    assert (result.out, result.err) == (lines(expected), "")


@pytest.mark.parametrize("text", [OFFCPUTIME, BPFTRACE], ids=["bcc", "bpftrace"])
def test_a_tracer_cut_short_is_reported(text):
    opening = "@[\n" if text is BPFTRACE else ""
    result = read(text + opening + "    schedule\n")
    assert result.out == read(text).out
    assert f"line {len(text.splitlines()) + 1}:" in result.err and "no count" in result.err


def test_a_tracers_own_warning_is_passed_on():
    assert "WARNING: 3 stack" in read("WARNING: 3 stack traces lost.\n" + OFFCPUTIME).err


def test_bookkeeping_maps_are_left_out():
    result = read(BPFTRACE_PERF_STYLE + "@start[4711]: 99999999\n")
    assert result.out == "main;read 2\n" and "[other-maps]" in result.err


def test_several_maps_of_stacks_stay_apart():
    result = read("@a[\n    f+1\n]: 1\n@b[\n    f+1\n]: 2\n")
    assert result.out == "@a;f 1\n@b;f 2\n" and "[several-maps]" in result.err
