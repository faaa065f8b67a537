import re
import statistics
from fractions import Fraction

import pytest
from support.profiles import as_text, inclusive, lines, random_stacks, summed, write_all
from support.tools import bundled, run


@pytest.fixture
def diff(tmp_path):
    """Compares two profiles, or two lists of them, written as for lines()."""

    def compare(before, after, *options, **checks):
        if isinstance(before, str):
            inputs = write_all(tmp_path, lines(before), lines(after))
        else:
            paths = write_all(tmp_path, *map(lines, before + after))
            sides = ["before"] * len(before) + ["after"] * len(after)
            inputs = [f"--{side}={path}" for side, path in zip(sides, paths)]
        return run("fold-diff", *inputs, *options, **checks)

    return compare


def columns(result):
    rows = (line.rsplit(" ", 2) for line in result.out.splitlines())
    return {stack: (Fraction(before), Fraction(after)) for stack, before, after in rows}


def by_frame(result):
    return {row["frame"]: row for row in result.json()}


def leading_rows(result):
    """{frame: line} of the text's first table, in order."""
    header, *rows = result.out.split("\n\n")[0].splitlines()
    start = header.index("FRAME")
    return {row[start:].split(" ← ")[0]: row for row in rows if not row.startswith("...")}


def paired(text, *options):
    return run("fold-diff", *options, stdin=lines(text))


def test_both_sides_are_kept_unscaled(diff):
    result = diff("m;old 50 / m;keep 50", "m;keep 50 / m;new 7")
    assert result.out == lines("m;keep 50 50 / m;new 0 7 / m;old 50 0")


def test_one_file_can_hold_both_sides():
    assert paired("a;b 1 5 / a;b 1 5").out == "a;b 2 10\n"


def test_tables_are_inclusive_and_largest_first():
    rows = paired("p;x 10 30 / p;y 10 30 / q 20 20 / r;r;r 50 20", "--format=tsv").tsv()
    assert [list(row.values())[:4] for row in rows] == [
        ["p", "20", "60", "40"],
        ["r", "50", "20", "-30"],
        ["x", "10", "30", "20"],
        ["y", "10", "30", "20"],
        ["q", "20", "20", "0"],
    ]
    assert list(rows[0])[:4] == ["frame", "before", "after", "delta"]


def test_random_profiles_agree_with_arithmetic(tmp_path):
    sides = random_stacks(4, 3000), random_stacks(5, 3000)
    paths = write_all(tmp_path, *map(as_text, sides))
    before, after = map(summed, sides)
    expected = {stack: (before.get(stack, 0), after.get(stack, 0)) for stack in before | after}
    assert columns(run("fold-diff", *paths)) == expected

    rows = by_frame(run("fold-diff", *paths, "--format=json"))
    for key, stacks in zip(("before", "after"), sides):
        assert {frame: row[key] for frame, row in rows.items()} == inclusive(stacks)
    growth = sum(after.values()) - sum(before.values())
    assert sum(row["explains"] for row in rows.values()) == growth

    scaled = columns(run("fold-diff", *paths, "-n"))
    factor = Fraction(sum(after.values()), sum(before.values()))
    assert sum(pair[0] for pair in scaled.values()) == sum(after.values())
    assert all(abs(scaled[stack][0] - n * factor) < 2e-9 for stack, n in before.items())


def test_equal_totals_lose_nothing_to_rounding(diff):
    scaled = columns(diff("a 1 / b 1 / c 1", "a 2", "-n"))
    assert sum(before for before, _ in scaled.values()) == 2


def test_a_longer_run_is_no_regression(diff):
    assert diff("db 991440", "db 310080", "--per", "243,76").out == "db 4080 4080\n"
    for scaling in ["-n"], ["--per", "3,9"]:
        result = diff("m;a 1 / m;b 1 / m;c 5", "m;a 3 / m;b 3 / m;c 15", *scaling, "--format=text")
        assert result.out.startswith("No frame changed.")


def test_each_run_can_have_its_own_divisor(diff):
    assert diff(["a 10", "a 40"], ["a 9"], "--per", "1,4,0.5").out == "a 10 18\n"


def test_masking_and_ignoring(diff):
    assert diff("f+0x1a 1", "f+0x2b 2", "-s").out == "f+0x... 1 2\n"
    assert diff("f;[running] 1", "f;[blocked:disk] 2", "--ignore-state").out == "f 1 2\n"


def test_several_runs_give_means_and_spread(diff):
    before, after = ["a 10 / b 3", "a 12", "a 17"], ["a 40", "a 41"]
    assert columns(diff(before, after)) == {"a": (13, 40.5), "b": (1, 0)}
    rows = by_frame(diff(before, after, "--format=json"))
    assert rows["a"]["before_sd"] == pytest.approx(statistics.stdev([10, 12, 17]))
    assert rows["a"]["after_sd"] == pytest.approx(statistics.stdev([40, 41]))
    assert (rows["a"]["verdict"], rows["b"]["verdict"]) == ("grew", "noise")

    text = leading_rows(diff(before, after, "--format=text"))
    assert "±28%" in text["a"] and "noise" not in text["a"] and "noise" in text["b"]


@pytest.mark.parametrize(
    "before, after, verdict",
    [
        # The standard error is 8.16, and t is 2.776 for four degrees of freedom.
        ([90, 100, 110], [112, 122, 132], "noise"),
        ([90, 100, 110], [113, 123, 133], "grew"),
        # Here they are 11.55 and 4.303, for two.
        ([90, 100, 110], [51], "noise"),
        ([90, 100, 110], [50], "shrank"),
        ([100, 100], [101, 101], "grew"),
        ([90, 110], [100, 100], "same"),
        ([0, 0], [50, 51], "new"),
        ([5], [0], "gone"),
        # None of these passes the t-test.
        ([0, 0, 0], [150, 351, 552], "new"),
        ([150, 351, 552], [74, 70, 0], "shrank"),
        ([150, 351, 552], [75, 70, 0], "noise"),
        ([0, 0, 0], [0, 351, 552], "noise"),
        ([0, 0], [150, 552], "noise"),
    ],
)
def test_verdicts(diff, before, after, verdict):
    result = diff([f"a {n}" for n in before], [f"a {n}" for n in after], "--format=json")
    assert by_frame(result)["a"]["verdict"] == verdict


@pytest.mark.parametrize(
    "profile, expected",
    [
        ("main;serve;db 10 90 / main;serve;log 50 60 / main;idle 5 5", ["db", "log"]),
        ("p;x 10 30 / p;y 10 30 / q 20 20", ["x", "y"]),
        ("m;a;malloc 10 30 / m;b;malloc 20 60", ["malloc"]),
        ("m;a;copy;malloc 10 30 / m;b;copy;malloc 100 100", ["a"]),
        ("m;a;malloc 10 40 / m;b;malloc 40 10", ["a", "b"]),
        ("t;f;[libc.so.6];[running] 10 30", ["f"]),
        ("t;f;read;copy_[k];[running] 10 30", ["copy_[k]"]),
        ("t;f;pthread_mutex_lock;futex_[k];schedule_[k];[blocked:futex] 10 30", ["f"]),
        ("t;f;do_syscall_64;futex;schedule 10 30", ["f"]),
        ("t;f;schedule 10 30", ["f"]),
        ("kworker;kthread_[k];flush_[k];schedule_[k];[blocked] 10 30", ["flush_[k]"]),
        ("t;f;[blocked];--;wake_[k];g;u 10 30", ["f"]),
        ("t;f;futex_[k];[waiting for];u;g;nanosleep_[k];[blocked:sleep] 10 30", ["g"]),
    ],
)
def test_text_leads_with_the_frames_that_explain(profile, expected):
    assert list(leading_rows(paired(profile, "--format=text"))) == expected


def test_a_parent_that_tripled_is_shown_too():
    text = paired("m;p;x 10 30 / m;p;y 10 30 / m;q 20 20", "--format=text").out
    assert re.search(r"\+40 samples +20 samples +60 samples +\+200% +p$", text, re.M)
    assert "Total 40 samples → 80 samples (+40 samples, +100%)" in text


def test_a_change_spread_over_many_callees_is_traced_to_their_caller():
    callees = [f"m;serve;send_[k];{'next_[k];' * (i > 0)}f{i}_[k] 10 20" for i in range(40)]
    text = paired(" / ".join(callees + ["m;serve;log 500 500"]), "--format=text").out
    assert [row.split()[-1] for row in text.split("\n\n")[1].splitlines()[1:]] == ["send_[k]"]


def test_time_that_moves_between_states_shows_in_the_summary():
    text = paired("f;[running] 3000 1000 / f;[blocked] 1000 3000", "--format=text").out
    assert re.search(r"running +3.00 ms → 1.00 ms", text)


def test_small_changes_are_left_out_until_asked_for():
    profile = "a 1000 9000 / b 1000 1001"
    assert "1 more" in paired(profile, "--format=text").out
    assert list(leading_rows(paired(profile, "--format=text", "--limit=0"))) == ["a", "b"]


def test_time_is_also_given_in_nanoseconds():
    row = by_frame(paired("f;[running] 5 2.5", "--format=json"))["f"]
    assert (row["before_ns"], row["after_ns"], row["delta_ns"]) == (5000, 2500, -2500)


@pytest.mark.parametrize(
    "after, options, status",
    [
        ("a 105", ["5%"], 0),
        ("a 105.001", ["5%"], 3),
        ("a 1", ["0"], 0),
        ("a 100 / b 1", ["0.5%"], 3),
        ("a 200", ["5%", "--per", "1,2"], 0),
        ("a 100", ["5%", "--per", "2,1"], 3),
    ],
)
def test_the_gate(diff, tmp_path, after, options, status):
    result = diff("a 100", after, "-o", tmp_path / "out", "--fail-above", *options, status=status)
    assert ("grew" in result.err) == (status == 3)
    assert (tmp_path / "out").read_text().startswith("a ")


def test_a_gate_that_cannot_trip_is_pointed_out(diff):
    assert "[idle-gate]" in diff("a 1", "a 9", "-n", "--fail-above", "5%").err


@pytest.mark.parametrize(
    "before, after, options, status, cause",
    [
        ("a;[running] 1", "a 1", [], 1, "cannot mix units"),
        ("a 1 2", "a 1 2", [], 1, "--columns 1"),
        ("a 1", "", [], 1, "empty"),
        ("a 0", "a 1", ["-n"], 1, "total of 0"),
        ("a 1e19", "a 1", ["--per", "0.1,1"], 1, "overflows"),
        ("a 1", "a 1", ["--keep", "b"], 1, "no stack matches"),
        ("a 1", "a 1", ["--per", "1,0"], 2, "'0'"),
        ("a 1", "a 1", ["--per", "1"], 2, "each side"),
        ("a 1", "a 1", ["--per", "1,2", "-n"], 2, "not both"),
        ("a 1", "a 1", ["--fail-above", "lots"], 2, "percentage"),
        ("a 1", "a 1", ["third"], 2, "two files"),
        (["a 1"], [], [], 2, "both --before and --after"),
        (["a 1"], ["a 1"], ["stray"], 2, "'stray'"),
    ],
)
def test_refusals(diff, before, after, options, status, cause):
    result = diff(before, after, *options, status=status)
    assert cause in result.err and not result.raw


@pytest.mark.parametrize("idle, busy", [(";[blocked:idle]", ";[blocked:disk]"), ("", "")])
def test_idle_kernel_threads_come_last(diff, idle, busy):
    profile = (f"kworker;kthread;worker_thread;schedule{idle} {{}} / "
               f"jbd2;kthread;commit;io_schedule;schedule{busy} {{}} / app;nap;schedule{idle} {{}}")
    rows = leading_rows(diff(profile.format(1, 1, 1), profile.format(900, 30, 20), "--format=text"))
    assert list(rows)[1:] == ["nap", "worker_thread"]
    assert [" idle " in row for row in rows.values()] == [False, False, True]


def test_one_profile_is_not_enough():
    assert "two profiles" in run("fold-diff", stdin="a 1\n", status=2).err


@pytest.mark.parametrize("command", ["offcpu-fold", "wall-fold"])
def test_the_recorded_regression(command, tmp_path):
    """The lock is held three times as long, and 80 ms of sync_journal replace 50 of warm_cache."""
    inputs = []
    for side in "before", "after":
        for number in 1, 2, 3:
            path = tmp_path / f"{side}-{number}"
            run(command, *bundled(path.name + ".data"), "-o", path)
            inputs.append(f"--{side}={path}")

    rows = leading_rows(run("fold-diff", *inputs, "--format=text"))
    assert set(list(rows)[:4]) == {"rebuild_index", "lookup", "sync_journal", "warm_cache"}
    assert " new " in rows["sync_journal"] and " gone " in rows["warm_cache"]
    assert "noise" in rows.get("nap", "noise")

    frames = by_frame(run("fold-diff", *inputs, "--format=json"))
    assert frames["lookup"]["after"] / frames["lookup"]["before"] == pytest.approx(3, rel=0.1)
    assert frames["nap"]["verdict"] == "noise"


def test_a_row_called_noise_shows_no_figures_that_are_not(diff):
    """f grows by its callee g, beyond doubt, while its own part wavers."""
    before = [f"f {own} / f;g 1000" for own in (100, 200, 300)]
    after = [f"f {own} / f;g 5000" for own in (200, 300, 400)]
    assert by_frame(diff(before, after, "--format=json"))["f"]["verdict"] == "grew"
    row = leading_rows(diff(before, after, "--format=text", "--limit=0"))["f"]
    assert re.match(r" *\+100 samples +this row only, noise +200 samples", row) and "+50.0%" in row


def test_a_large_doubtful_change_ranks_above_a_tiny_sure_one(diff):
    """t is 3.0 for `likely`, short of the 4.3 that two degrees of freedom need; 1.2 for `wild`."""
    before = ["likely 1000 / tiny 10 / wild 1000"] * 3
    after = [f"likely {a} / tiny 12 / wild {b}"
             for a, b in [(1150, 500), (1351, 2000), (1552, 3500)]]
    rows = leading_rows(diff(before, after, "--format=text", "--limit=0"))
    assert [(name, "noise" in row) for name, row in rows.items()] == [
        ("likely", True), ("tiny", False), ("wild", True)]


@pytest.mark.parametrize("options, figures", [
    (["--per=218,218"], ["+0.0229 samples/op", "0.0459 samples/op", "0.0688 samples/op"]),
    (["--unit=bytes"], ["+5 bytes", "10 bytes", "15 bytes"]),
    (["--unit=ms", "--per=2,2"], ["+2.50 ms/op", "5.00 ms/op", "7.50 ms/op"])])
def test_every_figure_has_its_unit(diff, options, figures):
    result = diff("f 10", "f 15", "--format=text", "--fail-above=1%", *options, status=3)
    assert re.split("  +", leading_rows(result)["f"].strip())[:3] == figures
    assert f"from {figures[1]} to {figures[2]}" in result.err


def test_the_jvms_generated_names_match_across_runs(diff):
    profile = ("run;shop/Cart$$Lambda${}/0x0000000800c{}.apply;shop/Cart.price 100 / "
               "run;jdk/internal/reflect/GeneratedMethodAccessor{}.invoke;shop/Tax.rate 50 / "
               "run;shop/Feed$$Lambda${}/{}.run;shop/Feed.poll {}")
    rows = leading_rows(diff(profile.format(41, "0a208", 12, 7, 1831932724, 40),
                             profile.format(44, "11c40", 15, 9, 99550389, 50), "--format=text"))
    assert list(rows) == ["shop/Feed.poll"]
    assert re.search("40 samples +50 samples", rows["shop/Feed.poll"])


@pytest.mark.parametrize("name, stable", [
    ("a.B$$Lambda/0x00007f5c2c0a1c00.add_[j]", "a.B$$Lambda.add_[j]"),
    ("a/B$$Lambda$12.0x00007f5c2c0a1c00.run", "a/B$$Lambda.run"),
    ("La/B$$Lambda$3/1418481495:::get", "La/B$$Lambda:::get"),
    ("LambdaForm$DMH/0x0000000800c08000.invokeStatic", "LambdaForm$DMH.invokeStatic"),
    ("jdk/proxy2/$Proxy117.find", "jdk/proxy/$Proxy.find"),
    ("Shop$$EnhancerBySpringCGLIB$$e3b1a9f0.buy", "Shop$$EnhancerBySpringCGLIB.buy"),
    ("User$HibernateProxy$Zk3mP9qa.name", "User$HibernateProxy.name"),
    # The compiler numbers these, and each is other code.
    ("B.lambda$main$2", "B.lambda$main$2"), ("B$1.run", "B$1.run"), ("sha256", "sha256")])
def test_generated_names(name, stable):
    assert paired(f"t;{name} 1 2").out == f"t;{stable} 1 2\n"


def test_other_names_match_once_renamed(diff):
    assert diff("t;job_17 1", "t;job_42 2", "--rename=_[0-9]+$=").out == "t;job 1 2\n"
