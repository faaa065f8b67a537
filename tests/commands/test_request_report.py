"""request-report, and wait-hist's gate for tails."""
import gzip

import pytest
from support.stories import DISK, MS, POLL, SEND, SLEEP, Story
from support.synth import START_NS
from support.tools import TESTDATA, incident, run, weight_under

WALL_NS = 1_798_227_500 * 10**9  # 2026-12-25T19:38:20Z
START = START_NS / 1e9
PLANTED = {"lock": ("lock", "compact_table"), "disk": ("disk", "load_cold_rows"),
           "cpu": ("running", "backtrack_regex"), "preempted": ("pinned", "rotate_logs"),
           "chatty": ("sleep", "query_each_item")}


def report(*arguments, **options):
    result = run("request-report", "--format=json", *arguments, **options).json()
    for request in result["slow"]:
        delays = [cause["delay_ns"] for cause in request["causes"]]
        assert sum(delays) == request["duration_ns"] and delays == sorted(delays, reverse=True)
    return result


def logged(name):
    return ["--requests", TESTDATA / "incidents" / f"{name}.requests", *incident(name)]


def test_each_slow_request_leads_with_its_planted_cause():
    result = report(*logged("tail"))
    first = {request["label"]: request["causes"][0] for request in result["slow"]}
    assert result["requests"] == 250 and set(first) == set(PLANTED)
    for label, (kind, function) in PLANTED.items():
        assert first[label]["kind"] == kind and function in first[label]["culprit"]["stack"]
    assert first["chatty"]["count"] == 40
    rows = [line.split() for line in logged("tail")[1].read_text().splitlines()]
    durations = sorted(int(end.replace(".", "")) - int(start.replace(".", ""))
                       for _, start, end, _ in rows)
    assert [result[key] for key in ("p50_ns", "p99_ns", "max_ns")] == [
        durations[rank] for rank in (124, 247, 249)]


def test_between_finds_the_same_five_and_is_suggested():
    assert "--between serve (250 waits" in run("request-report", *incident("tail"), status=2).err
    slow = report("--between=serve", *incident("tail"))["slow"]
    assert {request["causes"][0]["kind"] for request in slow} == {k for k, _ in PLANTED.values()}
    refusal = run("request-report", "--between=x", *incident("tail"), status=1)
    assert "--between serve" in refusal.err


def test_chains_and_throttling():
    for request in report(*logged("chain-tcp"))["slow"]:
        assert "slow_query" in request["causes"][0]["culprit"]["stack"]
    throttled = report(*logged("throttle-monotonic"))["slow"]
    assert {request["causes"][0]["kind"] for request in throttled} == {"throttled"}


def test_the_folded_form_is_per_request_and_is_drawn_as_a_differential():
    text = run("request-report", "--format=folded", *logged("tail")).out
    rows = [line.rsplit(" ", 2) for line in text.splitlines()]
    slow = {stack: int(after) for stack, _, after in rows}
    assert sum(slow.values()) == pytest.approx((47 + 63 + 43 + 50 + 57) * 1000 / 5, rel=.02)
    assert weight_under(slow, "[cause: lock]", "compactor", "compact_table") > 7000
    assert sum(int(before) for _, before, _ in rows) == pytest.approx(1100, rel=.2)
    assert "compact_table" in run("flamesvg", stdin=text).out


def test_nginxs_own_log_leads_through_its_event_loop_to_the_backend():
    folder = TESTDATA / "servers" / "nginx"
    result = report("--requests", folder / "access.log", "--columns=pid,msec,request_time,uri",
                    "--kallsyms", folder / "kallsyms", "--slowest=4", folder / "slow-backend.data")
    for request in result["slow"]:
        cause = request["causes"][0]
        assert (cause["kind"], cause["culprit"]["comm"]) == ("dependency", "python3")
        assert request["shared"] and cause["delay_ns"] == pytest.approx(300 * MS, rel=.1)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Thread 7 serves from 100 to 147 ms, with 40 ms of disk, and from 200 to 202 ms."""
    story = Story("app tid=7", "pool tid=20", "helper process=pool").at(0, "sw idle R>app")
    story.at(0, "cpu1 sw pool R>helper").at(290, "cpu1 sw helper R>pool")
    story.sleep("app", 1, 100, f"main;Server::take_job;{POLL}").at(100, "app probe probe_app:begin")
    story.sleep("app", 105, 145, f"main;load;{DISK}", state="D").at(147, "app probe probe_app:end")
    story.sleep("app", 147, 200, f"main;Server::take_job;{POLL}")
    story.at(200, "app probe probe_app:begin")
    story.at(202, "app probe probe_app:end").sleep("app", 202, 300, f"main;Server::take_job;{POLL}")
    folder = tmp_path_factory.mktemp("served")
    return (story.write(folder, monotonic=True, wall_time=WALL_NS), story.write(folder))


def from_log(served, text, *options, **expectations):
    return run("request-report", "--format=json", "--requests=-", *options, *served[0], stdin=text,
               **expectations)


def is_right(result, labels=("slow", "fast")):
    return [(r["label"], r["start_ns"] - START_NS, r["duration_ns"], r["causes"][0]["kind"])
            for r in result["slow"]] == [(labels[0], 100 * MS, 47 * MS, "disk"),
                                         (labels[1], 200 * MS, 2 * MS, "running")]


A, B, C, D = (f"{START + ms / 1000:.3f}" for ms in (100, 147, 200, 202))
LOGS = {
    "spaces": f"7 {A} {B} slow\n  7   {C} {D}   fast",
    "csv": f"\ufeffTID,Start,End,Label\r\n\r\n7,{A},{B},slow\r\n,,,\r\n7, {C} ,{D},\"fast\"\r\n",
    "tsv": f"label\tbytes\tend\tthread\tbegin\nslow\t\t{B}\t7\t{A}\nfast\t9\t{D}\t7\t{C}\n",
    "semicolons": f"tid;start;duration;label\n7;{A};0.047;slow\n7;{C};0.002;fast".replace(".", ","),
    "title": f"Requests of api, Friday\n\ntid,start,end,label\n7,{A},{B},slow\n7,{C},{D},fast\n",
    "padded title": f"Requests,,,\ntid,start,end,label\n7,{A},{B},slow\n7,{C},{D},fast\n",
    "title alone": f"The log of api\n7 {A} {B} slow\n# a remark\n7 {C} {D} fast\n",
    "joined": f"tid,start,end,label\n7,{A},{B},slow\nlabel,tid,start,end\nfast,7,{C},{D}\n",
    "data frame": f",tid,start,end,label\n0,7.0,{A},{B},slow\n1,7.0,{C},{D},fast\n",
    "old mac": f"tid,start,end,label\r7,{A},{B},slow\r7,{C},{D},fast\r",
    "units": f"# pid end duration label\n7 {B}s 47ms slow\n7 {D} 2000µs fast\n",
    "header units": f"tid,Start Time (s),duration_ms,name\n7,{A},47,slow\n7,{C},2e0,fast\n",
    "epoch": "$pid $msec $request_time $uri\n"
             "7 1798227500.147 0.047 slow\n7 1798227500.202 0.002 fast",
    "epoch ms": "tid,start_ms,end_ms,label\n7,1798227500100,1798227500147,slow\n"
                "7,1798227500200,1798227500202,fast",
    "bare epoch ms": "7 1798227500100 1798227500147 slow\n7 1798227500200000 1798227500202000 fast",
    "iso": "7,2026-12-25T19:38:20.1Z,2026-12-25T20:38:20.147+01:00,slow\n"
           "7,2026-12-25 19:38:20.200,2026-12-25T14:38:20.202-0500,fast",
    "dates between spaces": "tid start duration label\n7 2026-12-25 19:38:20,100 47ms slow\n"
                            "7 2026-12-25 19:38:20,200 2ms fast",
    "gzip": gzip.compress(f"7 {A} {B} slow\n7 {C} {D} fast\n".encode()),
}


@pytest.mark.parametrize("name", LOGS)
def test_logs_as_people_have_them(served, name):
    assert is_right(from_log(served, LOGS[name]).json())


@pytest.mark.parametrize("header", ["start,end,label", "Log from noon to one\nstart,end,label"])
def test_a_table_without_ids(served, header):
    assert is_right(from_log(served, f"{header}\n{A},{B},slow\n{C},{D},fast", "-t7").json())


def test_columns_and_labels_with_separators(served):
    text = f'x,y,z,w,v\n{B},200,7,47ms,"GET /a,b\n""c"""\n{D},200,7,2ms,\n'
    result = from_log(served, text, "--columns=end,-,tid,duration,label").json()
    assert is_right(result, ('GET /a,b\\x0a"c"', None))
    assert is_right(from_log(served, f"7 {A} {B} GET /a\n7 {C} {D}").json(), ("GET /a", None))


@pytest.mark.parametrize("text, message", [
    (f"7 {A} {B}\n\n7 {C} soon\n", "line 3: 'soon' is not a time"),
    (f"tid,start,end\n7,{A},{B}\n7,{C}\n", "line 3: the row has 2 fields"),
    (f"7 {A} {B}\nx7 {C} {D}\n", "line 2: 'x7' is not a thread's id"),
    (f"7 {A} 0.047\n", "line 1: the request ends before it starts"),
    (f"a,b,c\n7,{A},{B}\n", "line 1: two columns must be called start"),
    (f"tid,time,duration\n7,{A},1ms\n", "line 1: the time may be a request's start or its end"),
    (f'7,{A},{B},"open\n7,{C},{D},x\n', "line 1: a quote is not closed"),
    (f'7,{A},{B},"open\n7,{C},{D},x\n7,{C},{D},"y"\n', "line 1: a quote is not closed"),
    (f'tid,start,duration_us\n7,{A},"47,000"\n', "line 2: '47,000' is not clear"),
    (f"7O {A} {B} x\n7 {C} {D} y\n", "line 1: '7O' is not a thread's id"),
    ("7 100100000000 100147000000\n", "as in start_ms"),
    ("7 9999.1 9999.2\n", "the likely cause is the clock"),
    ("7,2026-12-25 20:38:20.1,2026-12-25 20:38:20.2\n", "taken as UTC"),
    (f"8 {A} {B}\n", "no request's thread is in the capture"),
    (f"7 {A} {B} " + "x" * 2**20, "longer than 1 MiB"),
    (f"7 {A} {B}\n".encode("utf-16"), "UTF-16"), ("tid start end\n", "no row is a request")],
    ids=lambda value: str(value)[:30])
def test_bad_logs(served, text, message):
    assert message in from_log(served, text, status=1).err


def test_wall_clock_times_need_clock_data(served):
    assert "-k monotonic" in from_log(served[1:], LOGS["epoch"], status=1).err


def test_requests_outside_are_counted_and_overlapping_ones_shared(served):
    result = from_log(served, f"7 {A} {D}\n7 {C} {START + .21}\n7 {START + .22} {START + .23}\n"
                      f"7 {C} 9999\n99 {A} {B}").json()
    assert [result[key] for key in ("requests", "outside", "unmatched")] == [3, 1, 1]
    assert "cut-requests" in [finding["id"] for finding in result["findings"]]
    assert "instant-requests" in from_log(served, f"7 {A} {A}").out
    assert result["shared"] == 0  # 2 ms may be the rounding of a log in milliseconds
    result = from_log(served, f"7 {A} {D}\n7 {B} {C}\n7 {START + .22} {START + .23}").json()
    assert [request["shared"] for request in result["slow"]] == [True, True, False]
    assert "shared-requests" in [finding["id"] for finding in result["findings"]]


@pytest.mark.parametrize("options", [
    ["--between=take_job"], ["--between=do_epoll_wait"], ["--between=Server::take_job"],
    ["--begin=probe_app:begin", "--end=end"]])
def test_requests_without_a_log(served, options):
    assert is_right(report(*options, *served[0]), (None, None))


def test_an_event_that_was_not_recorded(served):
    result = run("request-report", "--begin=x", "--end=end", *served[0], status=1)
    assert "no event called x" in result.err and "probe_app:begin" in result.err


def test_slow_requests_are_set_against_typical_ones(tmp_path):
    story = Story("db tid=50").at(0, "cpu0 sw idle R>app", "cpu1 sw idle R>db")
    for n in range(20):
        story.sleep("app", max(100 * n - 40, 0), 100 * n + 1, f"main;serve;{POLL}")
        wait = 50 if n == 7 else 2
        story.sleep("db", 100 * n + 2, 100 * n + 2 + wait, f"main;scan;{SLEEP}", cpu=1)
        story.sleep("app", 100 * n + 2, 100 * n + 2 + wait, "main;ask", waker="db", by=SEND)
    story.sleep("app", 1960, 2000, f"main;serve;{POLL}")
    log = tmp_path / "log"
    log.write_text("".join(f"101 {START + n / 10 + .001:.3f} {'51ms' if n == 7 else '3ms'}\n"
                           for n in range(20)))
    excess, = report("--requests", log, "--columns=tid,start,duration", "--slowest=1",
                     *story.write(tmp_path))["excess"]
    assert (excess["culprit"]["comm"], excess["slow_ns"], excess["typical_ns"]) == (
        "db", 50 * MS, 2 * MS)


def latencies(tmp_path, count, worst_us):
    story = Story().at(0, "sw app S>idle")
    for n in range(count):
        story.at(10 * n + 1, "idle wakes app")
        story.at(10 * n + 1 + (worst_us if n < 5 else 100) / 1000, "sw idle R>app")
        story.at(10 * n + 9, "sw app S>idle")
    return story.write(tmp_path)


@pytest.mark.parametrize("count, worst_us, gate, status", [
    (200, 1250, "p99:20%", 3), (200, 1150, "p99:20%", 0), (200, 500, "p99:0%", 0),
    (200, 1250, "p50:1%", 0), (200, 1250, "p50:1%,p99:200us", 3), (200, 1250, "p99:0.3ms", 0),
    (99, 1000, "p99:20%", 1), (1000, 1000, "p99.9:20%", 1), (200, 1000, "p99:20", 2),
    (200, 1000, "p75:20%", 2)])
def test_the_gate_for_tails(tmp_path, count, worst_us, gate, status):
    baseline = tmp_path / "old.json"
    run("wait-hist", "--format=json", "-o", baseline, *latencies(tmp_path, 200, 1000))
    result = run("wait-hist", "--baseline", baseline, "--fail-above", gate,
                 *latencies(tmp_path, count, worst_us), status=status)
    assert ("Baseline: " in result.out and "Now: " in result.out) == (status in (0, 3))


def test_a_comparison_as_data_can_be_the_next_baseline(tmp_path):
    old, new = tmp_path / "old.json", tmp_path / "new.json"
    run("wait-hist", "--format=json", "-o", old, *latencies(tmp_path, 200, 1000))
    run("wait-hist", "--format=json", "-o", new, "--baseline", old, *latencies(tmp_path, 200, 3000))
    rows = run("wait-hist", "--format=tsv", "--merge", "--baseline", new, old).tsv()
    assert rows[-1] == {"figure": "max", "baseline_ns": "3000000", "now_ns": "1000000"}
    run("wait-hist", "--of=blocked", "--baseline", old, "--merge", new, status=1)
    run("wait-hist", "--fail-above=p99:1%", "--merge", new, status=2)
