import csv
import math
import random
from fractions import Fraction
from xml.etree import ElementTree

import pytest
from support.synth import START_NS, Capture
from support.tools import TESTDATA, bundled, run

US = 1000
PERCENTILES = {"p50_ns": "0.5", "p90_ns": "0.9", "p99_ns": "0.99", "p999_ns": "0.999"}

# app runs 100, is blocked 300, woken 20, runs 80, is preempted 50, runs 7, and then stays blocked.
LIFE = """0 sw idle R>app / 100 sw app S>idle [main;do_nanosleep_[k];schedule_[k]]
          400 idle wakes app / 420 sw idle R>app / 500 sw app R>idle / 550 sw idle R>app
          557 sw app S>idle [main;futex_wait_[k];schedule_[k]] / 2000 cpu1 sw idle R>other"""


@pytest.fixture
def hist(tmp_path):
    def measure(case, *options, status=0, **settings):
        capture = Capture(case, **settings) if isinstance(case, str) else case
        return run("wait-hist", "--format=json", *options, *capture.write(tmp_path), status=status)
    return measure


def groups(result):
    return {group["key"]: group for group in result.json()["groups"]}


def summary(result):
    """{key: (count, total µs, censored)}"""
    return {key: (group["count"], group["total_ns"] / US, group["censored"])
            for key, group in groups(result).items()}


def latencies(values):
    """A case in which app waits for the CPU for each of these nanoseconds."""
    capture, now = Capture("0 sw idle R>app"), 0
    for ns in values:
        times = [f"{t // US}.{t % US:03}" for t in (now + US, now + 2 * US, now + 2 * US + ns)]
        capture.add("{} sw app S>idle / {} idle wakes app / {} sw idle R>app".format(*times))
        now += 2 * US + ns
    return capture


@pytest.mark.parametrize("of, expected", {
    "woken": (1, 20, 0), "preempted": (1, 50, 0), "runnable": (2, 70, 0),
    "blocked": (1, 300, 1), "offcpu": (2, 370, 1), "running": (3, 187, 0)}.items())
def test_each_quantity(hist, of, expected):
    result = hist(LIFE, "--of", of, "--comm", "app")
    assert summary(result) == {"all": expected}
    assert result.json()["censored"] == expected[2]


def test_an_open_wait_gives_its_lower_bound(hist):
    assert groups(hist(LIFE, "--of=blocked"))["all"]["censored_max_ns"] == (2000 - 557) * US
    assert "one lasted at least 1.44 ms" in hist(LIFE, "--of=blocked", "--format=text").out


def test_time_censors_what_it_cuts_and_ignores_what_is_outside(hist):
    assert summary(hist(LIFE, "--of=running", "--time=+0.00005,+0.00051")) == {"all": (1, 80, 1)}


def test_a_wait_without_its_wakeup_is_censored_for_both_halves(hist):
    case = LIFE.replace("400 idle wakes app", "400 idle wakes other")
    assert summary(hist(case, "--of=woken", "--comm=app")) == {"all": (0, 0, 1)}
    assert summary(hist(case, "--of=blocked", "--comm=app")) == {"all": (0, 0, 2)}
    assert summary(hist(case, "--of=offcpu", "--comm=app")) == {"all": (2, 370, 1)}


def test_a_wait_across_lost_records_is_censored(hist):
    capture = Capture("""0 sw app R>idle / 10 sw idle R>app / 20 sw app R>idle / 30 sw idle R>app
                         40 sw app R>idle / 900 sw idle R>app""").drop(0, 25, 45)
    result = hist(capture, "--of=preempted")
    assert summary(result) == {"all": (1, 10, 1)}
    assert "lost" in result.err


def test_by_reason(hist):
    assert summary(hist(LIFE, "--of=offcpu", "--by=reason")) == {
        "sleep": (1, 320, 0), "none": (1, 50, 0), "futex": (0, 0, 1)}


@pytest.mark.parametrize("options, total", [
    (["-m", "100"], 320), (["-M", "100"], 50), (["--state=woken"], 320),
    (["--state=blocked"], 320), (["--reason=sleep"], 320), (["--exclude-reason=sleep"], 50)])
def test_the_options_on_waits_choose_whole_waits(hist, options, total):
    result = hist(LIFE, "--of=offcpu", *options)
    assert summary(result)["all"][:2] == (1, total)
    assert "removed" in result.err


THREADS = """thread a tid=11 comm=pool / thread b tid=12 comm=pool / thread c tid=13
             0 cpu0 sw a R>idle / 1 cpu0 sw idle R>b / 2 cpu0 sw b R>c / 10 cpu1 sw idle R>a
             20 cpu0 sw c R>idle / 202 cpu0 sw idle R>b / 3020 cpu0 sw idle R>c"""


@pytest.mark.parametrize("by, totals", {
    "comm": [("c", 3000), ("pool", 210)],
    "tid": [("13", 3000), ("12", 200), ("11", 10)],
    "cpu": [("0", 3200), ("1", 10)]}.items())
def test_groups_come_by_falling_total(hist, by, totals):
    found = summary(hist(THREADS, "--of=preempted", "--by", by))
    assert [(key, total) for key, (_, total, _) in found.items()] == totals


def test_the_worst_case_has_a_time_and_an_owner(hist):
    worst = groups(hist(THREADS, "--of=preempted"))["all"]["worst"]
    assert [worst[key] for key in ("start_ns", "tid", "comm", "cpu")] == [
        START_NS + 20 * US, 13, "c", 0]
    text = hist(THREADS, "--of=preempted", "--format=text").out
    assert "Worst: 3.00 ms from 100.000020000, for c (tid 13) on CPU 0" in text


def test_percentiles_are_within_half_a_percent_of_the_nearest_rank(hist):
    rng = random.Random(1)
    values = [int(10 ** rng.uniform(0, 10)) for _ in range(1500)]
    group = groups(hist(latencies(values)))["all"]
    assert [group[key] for key in ("count", "total_ns", "min_ns", "max_ns")] == [
        len(values), sum(values), min(values), max(values)]
    for key, share in PERCENTILES.items():
        exact = sorted(values)[math.ceil(Fraction(share) * len(values)) - 1]
        assert group[key] == pytest.approx(exact, rel=0.005)
    for bucket in group["buckets"]:
        assert bucket["count"] == sum(bucket["low_ns"] <= v < bucket["high_ns"] for v in values)


@pytest.mark.parametrize("count, given", [
    (1, 0), (2, 1), (9, 1), (10, 2), (99, 2), (100, 3), (999, 3), (1000, 4)])
def test_a_percentile_needs_enough_values(hist, count, given):
    group = groups(hist(latencies([5000] * count)))["all"]
    assert [group[key] for key in PERCENTILES] == [5000] * given + [None] * (4 - given)


def test_bars_count_between_round_bounds(hist):
    text = hist(latencies([999, 1000, 1999, 1999, 5000]), "--format=text").out
    rows = [line.split() for line in text.splitlines() if line[8:11] == " to"]
    assert rows == [
        ["0", "to", "1", "µs", "1", "20.0%", "█" * 13 + "▍"],
        ["1", "µs", "to", "2", "µs", "3", "60.0%", "█" * 40],
        ["2", "µs", "to", "5", "µs", "0", "0%"],
        ["5", "µs", "to", "10", "µs", "1", "20.0%", "█" * 13 + "▍"]]


def test_the_limit_cuts_bars_but_not_the_table(hist):
    text = hist(THREADS, "--of=preempted", "--by=tid", "--format=text", "-n1").out
    assert text.count("█" * 40) == 1 and text.count("pool") == 2 and "Bars for 2 more" in text


def test_tsv(hist):
    rows = hist(THREADS, "--of=preempted", "--by=comm", "--format=tsv").tsv()
    assert [(row["key"], row["max_ns"], row["p90_ns"], row["worst_tid"]) for row in rows] == [
        ("c", "3000000", "", "13"), ("pool", "200000", "", "12")]


def test_the_plot_has_a_bar_per_bin_and_marks_only_known_percentiles(hist):
    svg = ElementTree.fromstring(hist(latencies([1000] * 9 + [70000]), "--format=svg").raw)
    tooltips = [title.text for title in svg.findall("{*}rect/{*}title")]
    assert tooltips == ["1 µs to 1.3 µs: 9 (90.0%)", "63 µs to 80 µs: 1 (10.0%)"]
    assert [text.text for text in svg.findall("{*}text")].count("too few") == 2


def plotted_words(result):
    return "|".join(text.text for text in ElementTree.fromstring(result.raw).findall("{*}text"))


def test_the_plot_shows_each_groups_unfinished_waits(hist):
    words = plotted_words(hist(LIFE + " / 2100 cpu1 sw other S>idle / 2500 sw idle R>last",
                               "--of=blocked", "--by=comm", "--format=svg"))
    app, other = words.split("|app|")[1].split("|other|")
    assert app.startswith("count|1|") and "|one ≥ 1.94 ms|censored|1|" in app
    assert other == "count|0|one ≥ 400 µs|censored|1"


@pytest.mark.parametrize("form, key", [("text", "\nnginx.service "), ("svg", ">nginx.service<"),
                                       ("tsv", "\n/system.slice/nginx.service\t")])
def test_a_cgroup_is_shortened_for_people_only(hist, form, key):
    case = "thread app cgroup=/system.slice/nginx.service / " + LIFE
    assert key in hist(case, "--by=cgroup", "--format", form).out


def test_the_plot_names_its_filters(hist):
    filters = ["--comm=^a|b", "-m", "5", "--time=+0,+0.001"]
    assert "|Selected with --comm '^a|b' --time +0,+0.001 -m 5|" in plotted_words(
        hist(LIFE, "--format=svg", *filters))
    assert "Selected" not in plotted_words(hist(LIFE, "--format=svg"))


@pytest.mark.parametrize("form", ["text", "tsv", "json", "svg"])
def test_names_stay_text(hist, form):
    case = 'thread a comm="=<b>\x1b[2J" / 0 sw a R>idle / 5 sw idle R>a'
    out = hist(case, "--of=preempted", "--by=comm", "--format", form).out
    assert "\x1b" not in out and "x1b[2J" in out
    assert form != "svg" or "<b>" not in out
    assert form != "tsv" or "\n'=" in out


@pytest.mark.parametrize("form", ["text", "tsv", "json", "svg"])
def test_finding_nothing_is_no_error(hist, form):
    result = hist(latencies([5]), "--of=preempted", "--format", form)
    assert result.out and not result.err


@pytest.mark.parametrize("case, expected", {
    "10 a block_issue 0 / 50 idle block_complete 0": (1, 40, 0),
    "0 a block_issue 0 / 1 a block_issue 8 / 5 block_complete 8 / 9 block_complete 0": (2, 13, 0),
    # In two parts.
    "0 a block_issue 0 sectors=16 / 5 block_complete 0 / 9 block_complete 8": (1, 9, 0),
    # Requeued.
    "0 a block_issue 0 / 20 a block_issue 0 / 25 block_complete 0": (1, 5, 0),
    # One began before the capture, and one outlasts it.
    "0 a block_complete 8 / 1 a block_issue 0": (0, 0, 2),
    # A flush is not the read of sector 0, and the write that asked for it is not a request.
    """0 a block_issue 0 / 1 a block_issue 0 sectors=0 rwbs=FF
       4 block_complete 18446744073709551615 sectors=0 rwbs=FF
       5 block_complete 0 sectors=0 rwbs=WS / 100 block_complete 0""": (2, 103, 0),
}.items())
def test_block_requests(hist, case, expected):
    assert summary(hist(case, "--of=block-io")) == {"all": expected}


DISKS = """0 a block_issue 0 / 1 cpu1 b block_issue 0 major=259 minor=300
           7 cpu2 c block_complete 0 major=259 minor=300, hard irq
           50 cpu2 c block_complete 0, hard irq"""


def test_block_requests_belong_to_their_device_and_issuer(hist):
    assert summary(hist(DISKS, "--of=block-io", "--by=device")) == {
        "8:0": (1, 50, 0), "259:300": (1, 6, 0)}
    assert summary(hist(DISKS, "--of=block-io", "--by=comm")) == {"a": (1, 50, 0), "b": (1, 6, 0)}
    assert summary(hist(DISKS, "--of=block-io", "--comm=b")) == {"all": (1, 6, 0)}


def test_lost_records_do_not_join_two_block_requests(hist):
    capture = Capture("""0 a block_issue 0 / 5 block_complete 0
                         900 a block_issue 0 / 905 block_complete 0""").drop(0, 3, 902)
    assert summary(hist(capture, "--of=block-io")) == {"all": (0, 0, 1)}


@pytest.mark.parametrize("of, settings, cure", [
    ("block-io", {}, "block:block_rq_complete"),
    ("woken", {"recorded": "sched_switch"}, "sched:sched_wakeup"),
    ("offcpu", {"tasks": ["app"]}, "--switch-events")])
def test_missing_evidence_names_what_to_record(hist, of, settings, cure):
    assert cure in hist(LIFE, "--of", of, status=1, **settings).err


@pytest.mark.parametrize("options", [
    "--by=device", "--of=running --by=reason", "--of=block-io -m5", "--of=mean", "--merge -p1"])
def test_wrong_usage(options):
    assert not run("wait-hist", *options.split(), status=2).out


def real(*options):
    return groups(run("wait-hist", "--format=json", *options, *bundled("waits.data")))


def test_the_ten_real_disk_reads():
    group = real("--of=block-io", "--by=comm")["disk-reader"]
    # The times of the tenth, in perf script's text.
    assert (group["count"], group["max_ns"]) == (10, 19_170_395_347 - 19_130_853_240)
    assert group["worst"]["start_ns"] == 19_130_853_240


def test_real_running_time_equals_perf_scripts():
    with open(TESTDATA / "captures/waits.states.tsv") as table:
        hogs = [row for row in csv.DictReader(table, delimiter="\t") if "hog" in row["comm"]]
    found = real("--of=running", "--by=tid")
    assert len(hogs) == 2
    for hog in hogs:
        assert found[hog["tid"]]["total_ns"] == int(hog["running_ns"])


def test_the_real_sleeper_naps_for_ten_milliseconds():
    group = real("--of=blocked", "--by=reason", "--comm=^sleeper$")["sleep"]
    assert group["count"] == 21
    assert group["p50_ns"] == pytest.approx(10e6, rel=0.1)
    assert group["max_ns"] == pytest.approx(50e6, rel=0.1)
