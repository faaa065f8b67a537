import pytest
from support.profiles import as_text, inclusive, lines, random_stacks, summed
from support.tools import run

TIMED = lines(
    "app;lookup;[blocked:futex] 3000 / app;lookup;[running] 500 / app;[runnable:woken] 20"
)
CALLS = lines("a;lock;spin 1 / b;lock 2 / b;lock;lock;wait 4 / b;unlock 8")


def top(text, *options):
    rows = run("fold-top", "--format", "tsv", *options, stdin=text).tsv()
    return [(row["frame"], float(row["self"]), float(row["total"])) for row in rows]


def test_self_and_total_agree_with_arithmetic():
    stacks = random_stacks(2, 2000)
    own = summed((stack.split(";")[-1], count) for stack, count in stacks)
    expected = [(frame, own[frame], total) for frame, total in inclusive(stacks).items()]
    assert top(as_text(stacks)) == sorted(expected, key=lambda row: -row[1])
    assert top(as_text(stacks), "--sort", "total") == sorted(expected, key=lambda row: -row[2])


def test_time_is_split_by_state_and_belongs_to_no_state_frame():
    rows = {row["frame"]: row for row in run("fold-top", "--format=json", stdin=TIMED).json()}
    lookup, app = rows["lookup"], rows["app"]
    assert (lookup["self"], lookup["self_ns"], rows["[running]"]["self"]) == (3500, 3_500_000, 0)
    assert (app["blocked"], app["running"], app["woken"], app["preempted"]) == (3000, 500, 20, 0)
    assert (app["self_blocked"], app["self_woken"]) == (0, 20)


def test_text_is_in_readable_units():
    header, first, *_ = run("fold-top", stdin=TIMED).out.splitlines()
    assert header.split() == "SELF SELF% TOTAL TOTAL% RUNNING WOKEN BLOCKED FRAME".split()
    assert first.split() == "3.50 ms 99.4% 3.50 ms 99.4% 500 µs 0 3.00 ms lookup".split()
    assert "Total 1,500 bytes" in run("fold-top", "--unit", "bytes", stdin="a 1500\n").out
    assert "Total 1.50 s" in run("fold-top", "--countname", "ms", stdin="a 1500\n").out


@pytest.mark.parametrize("stack, options, leader", [
    ("app;lookup;pthread_mutex_lock;futex_wait_[k];schedule_[k];[blocked]", [], "lookup"),
    ("app;lookup;entry_SYSCALL_64;futex_wait;schedule", [], "lookup"),
    ("kworker;kthread_[k];schedule_[k];[blocked]", [], "kworker"),
    ("app;lookup;schedule_[k];[blocked];--;unlock_[w];holder", [], "lookup"),
    ("app;lookup;copy_[k];[running]", [], "copy_[k]"),
    ("app;lookup;schedule_[k];[blocked]", ["--sort", "self"], "schedule_[k]"),
])
def test_text_leads_with_who_waited(stack, options, leader):
    assert run("fold-top", *options, stdin=stack + " 9\n").out.splitlines()[1].split()[-1] == leader


def test_data_formats_keep_the_last_frame_as_self():
    assert top("app;lookup;schedule_[k];[blocked] 9\n")[0] == ("schedule_[k]", 9, 9)


def test_callers_and_callees():
    assert top(CALLS, "--callers", "lock") == [("b", 2, 6), ("lock", 0, 4), ("a", 0, 1)]
    assert top(CALLS, "--callees", "lock") == [("wait", 4, 4), ("lock", 0, 4), ("spin", 1, 1)]
    assert top(CALLS, "--callers", "lock$")[0] == ("b", 10, 14)
    summary = run("fold-top", "--callers", "lock$", stdin=CALLS).out.splitlines()[-1]
    assert summary == "Total 15; frames that match lock$: total 15 (100%), self 10"


def test_a_name_need_not_be_a_regular_expression():
    assert top("a;f(int*_[k] 1\n", "--callers", "f(int*") == [("a", 1, 1)]


def test_calls_pass_through_the_kernel_separator():
    assert top("read;-;vfs_read 1\n", "--callees", "read") == [("vfs_read", 1, 1)]


def test_a_frame_without_callers_is_a_valid_answer():
    assert top(CALLS, "--callers", "a") == []


def test_only_text_is_cut_short_by_default():
    text = as_text((f"f{i}", i + 1) for i in range(100))
    assert "70 more" in run("fold-top", stdin=text).out
    assert "more" not in run("fold-top", "--limit", 0, stdin=text).out
    assert (len(top(text)), len(top(text, "-n", 3))) == (100, 3)


def test_names_stay_text():
    data = b"=cmd();b\x1b[2Jc;t\tab;\xff 5\n"
    for form in "text", "tsv", "json":
        assert "\x1b" not in run("fold-top", "--format", form, stdin=data).out
    assert {row[0] for row in top(data)} == {"'=cmd()", r"b\x1b[2Jc", r"t\x09ab", r"\xff"}


def test_a_differential_is_ranked_by_its_second_column():
    result = run("fold-top", "--format", "tsv", stdin="a 1 2\n")
    assert result.tsv()[0]["total"] == "2" and "[two-columns]" in result.err


@pytest.mark.parametrize(
    "options, status", [(["--callers", "absent"], 1), (["--callers", "a", "--callees", "a"], 2)]
)
def test_refusals(options, status):
    assert not run("fold-top", *options, stdin=CALLS, status=status).raw
