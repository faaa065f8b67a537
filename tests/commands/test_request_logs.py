"""The logs that servers write anyway, as request-report reads them."""
import json
from datetime import datetime, timedelta, timezone

import pytest
from support.stories import DISK, MS, POLL, Story
from support.synth import START_NS
from support.tools import TESTDATA, incident, run

# The wall clock in throttle-monotonic.data, less its own clock.
WALL_SHIFT_NS = 1_798_196_623_955_628_846


class Moment:
    def __init__(self, ns):
        self.ms = (ns + WALL_SHIFT_NS) // MS
        self.unix = f"{self.ms // 1000}.{self.ms % 1000:03}"
        self.iso = self.local(0, "Z").replace(" ", "T")
        self.pg = self.local(0, " UTC")
        self.go = self.local(0, "").replace("-", "/")

    def local(self, hours, zone):
        time = datetime.fromtimestamp(self.ms // 1000, timezone(timedelta(hours=hours)))
        return f"{time:%Y-%m-%d %H:%M:%S}.{self.ms % 1000:03}{zone}"


def log_of(line):
    """The 18 requests that the throttled thread 184 timed itself, each as `line` spells it."""
    text = ""
    for row in (TESTDATA / "incidents/throttle-monotonic.requests").read_text().splitlines():
        start, end = (int(time.replace(".", "")) for time in row.split()[1:3])
        ns = end - start
        text += line.format(start=Moment(start), end=Moment(end), ns=ns, ms=f"{ns / 1e6:.3f}",
                            whole_ms=round(ns / 1e6), s=f"{ns / 1e9:.3f}",
                            cet=Moment(end).local(1, " CET"), ist=Moment(end).local(5.5, " IST"))
        text += "\n"
    return text


def as_json(members):
    """A value such as "<s>" becomes a bare number."""
    text = json.dumps(members)
    return ("{" + text + "}").replace('": {"', '": {{"').replace('"}, ', '"}}, ').replace(
        '"<', "{").replace('>"', "}")


def read(text, *options, **checks):
    return run("request-report", "--format=json", "--requests=-", *options,
               *incident("throttle-monotonic"), stdin=text, **checks)


def findings(result):
    return {finding["id"]: finding["message"] for finding in result["findings"]}


def check(result, label):
    assert (result["requests"], result["shared"]) == (18, 0)
    assert [round(result[key] / MS) for key in ("p50_ns", "max_ns")] == [82, 105]
    assert {request["label"] for request in result["slow"]} == {label}
    for cause in (request["causes"][0] for request in result["slow"]):
        assert cause["kind"] == "throttled" and "/api" in cause["summary"]


POSTGRES = "{end.pg} [184] LOG:  duration: {ms} ms  statement: select 1"
ENVOY = '[{start.iso}] "GET /a HTTP/1.1" 200 - 0 512 {whole_ms} 1 "-" "curl" "id" "shop" "[::1]:80"'
NGINX = as_json({"pid": "184", "msec": "{end.unix}", "request_time": "{s}", "uri": "/a"})
PAIRS = "pid=184 uri=/a msec={end.unix} request_time={s}"
TABLE = "184 {start.unix} {end.unix}"
FORMS = {
    "postgres": (POSTGRES, "select 1"),
    "debian's postgres": ("{cet} [184] app@shop LOG:  duration: {ms} ms  execute S_1: select a: 1\n"
                          "\tfrom t", "select a: 1"),
    "log_duration": ("{end.pg} [184]: [7-1] user=a,db=b LOG:  duration: {ms} ms", None),
    "postgres %n": ("{end.unix} 184 LOG:  duration: {ms} ms  statement: select 1", "select 1"),
    "a statement on the next line": (POSTGRES.replace(" select", " \n\tselect"), None),
    "a prepared one": (POSTGRES.replace("statement: ", "execute S_1: \n\t"), None),
    "verbose postgres": (POSTGRES.replace("LOG:  ", "LOG:  00000: "), "select 1"),
    "postgres %p-%l": (POSTGRES.replace("[184]", "[184-7] app@shop"), "select 1"),
    "rds": (POSTGRES.replace(" [184] ", ":192.0.2.1(5):app@shop:[184]:"), "select 1"),
    "postgres in kubernetes": ("{end.iso} stderr F " + POSTGRES, "select 1"),
    "postgres from kubectl": ("{end.iso} " + POSTGRES, "select 1"),
    "postgres from journalctl": ("Dec 25 11:04:04 db postgres[184]: " + POSTGRES, "select 1"),
    "envoy from compose": ("proxy-1  | " + ENVOY, "GET /a", "-t184"),
    "a date in brackets": ("[{end.pg}] [info] tid=184 took={ms}ms", None),
    "a date after a level": ("INFO {end.iso} GET took={ms}ms", None, "-t184"),
    "a date as go writes it": ("{end.go} path=/a took={ms}ms", "/a", "-t184"),
    "json after a date": ("{end.iso}\tINFO\t" + as_json({"took": "{ms}ms"}), None, "-t184"),
    "addresses": ("ts={end.unix} tid=184 from=192.0.2.1 to=192.0.2.2:80 took={ms}ms", None),
    "nginx's short names": ("pid=184 msec={end.unix} rt={s} urt=0.001", None),
    "heroku": ("{end.iso} router: path=/a dyno=web.1 service={whole_ms}ms", "/a", "-t184"),
    "mongodb": ('{{"t":{{"$date":"{end.iso}"}},"attr":{{"ns":"a.b","durationMillis":{whole_ms}}}}}',
                "a.b", "-t184"),
    "opentelemetry": ("startTimeUnixNano={start.ms}000000 endTimeUnixNano={end.ms}000000", None,
                      "-t184"),
    "csvlog": ('{end.pg},"app","shop",184,"[local]",6.b8,1,"SELECT",{end.pg},3/0,0,LOG,00000,'
               '"duration: {ms} ms  statement: select a, b",,,,,,,,,"psql"', "select a, b"),
    "csvlog of several lines": ('{end.pg},,,184,,LOG,00000,"duration: {ms} ms  statement: select\n'
                                'a, ""b""\nfrom t",,"psql"', "select"),
    "jsonlog": ('{{"timestamp":"{end.pg}","user":"app","pid":184,"line_num":1,'
                '"message":"duration: {ms} ms  statement: select 1","query_id":0}}', "select 1"),
    "envoy": (ENVOY, "GET /a", "-t184"),
    "envoy by process": (ENVOY, "GET /a", "-p184"),
    "envoy by name": (ENVOY, "GET /a", "--comm=api-health"),
    "envoy with no upstream": (ENVOY.replace(' 1 "-"', ' - "-"'), "GET /a", "-t184"),
    "istio": (ENVOY.replace("- 0 512", '- via_upstream - "-" 0 512'), "GET /a", "-t184"),
    "envoy's json": (as_json({"start_time": "{start.iso}", "duration": "<whole_ms>", "path": "/a",
                              "response_flags": "-"}), "/a", "-t184"),
    "nginx's json": (NGINX, "/a"),
    "kubernetes": ("{end.iso} stdout F " + NGINX, "/a"),
    "an array": (NGINX + ",", "/a"),
    "caddy": (as_json({"ts": "<end.unix>", "request": {"uri": "/a"}, "duration": "<s>"}),
              "/a", "-t184"),
    "pino": (as_json({"time": "<end.ms>", "pid": 184, "req": {"url": "/a"},
                      "res": {"statusCode": "200"}, "responseTime": "<whole_ms>"}), "/a"),
    "traefik": (as_json({"StartUTC": "{start.iso}", "Duration": "<ns>", "RequestPath": "/a",
                         "time": "2026-12-25T11:04:04Z"}), "/a", "-t184"),
    "elastic": (as_json({"@timestamp": "{end.iso}", "process": {"pid": "184"},
                         "url": {"path": "/a"}, "event.duration": "<ns>"}), "/a"),
    "names that mislead": (as_json({"thread": "http-1", "from": "web", "pid": 184, "to": "db",
                                    "time": "{end.iso}", "db": {"duration": "1"},
                                    "elapsedMillis": "<ms>"}), None),
    "pairs": (PAIRS, "/a"),
    "logfmt": ('time={end.iso} msg="x tid=1 \\" y" tid=184 path="/a b" took={ms}ms', "/a b"),
    "pairs after a date": ("{cet} INFO tid=184, latency={ms} ms, name=a", "a"),
    "colours": ("\33[90m{end.iso}\33[0m \33[36mtid=\33[0m184 \33[36mtook\33[0m={ms}ms", None),
    "lograge": ("{end.iso} path=/a view=1.5 duration={ms}", "/a", "-t184"),
    "renamed": ("at={start.unix} id=184 pid=1 d={ns}", None, "--columns=start=at,tid=id,took_ns=d"),
    "a runtime's ids": ("ts={end.unix} thread_id=1 took={s}s", None, "--columns=tid=", "-t184"),
    "a pattern": ('::1 - [{end.unix}] "GET /a" {whole_ms}ms 184', "GET /a",
                  '--log-format=$remote_addr - [$msec] "$request" ${took_ms}ms $pid'),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_answer(name):
    line, label, *options = FORMS[name]
    result = read(log_of(line), *options).json()
    check(result, label)
    assert not {"skipped-lines", "assumed-unit"} & set(findings(result))


def test_an_array_on_one_line():
    check(read("[" + log_of(NGINX).strip().replace("\n", ",") + "]").json(), "/a")


def test_a_log_that_was_truncated_under_its_writer():
    check(read("\0" * 5000 + log_of(POSTGRES)).json(), "select 1")


def test_a_minute_as_go_writes_it():
    first, rest = log_of("tid=184 start={start.unix} took={ms}ms").split("\n", 1)
    result = read(first.split("took")[0] + "took=1m2.5s\n" + rest).json()
    assert "a request of 62.5 s" in findings(result)["cut-requests"]


def test_a_zone_that_only_tz_can_tell():
    text = log_of(POSTGRES.replace("end.pg", "ist"))
    check(read(text, env={"TZ": "IST-5:30"}).json(), "select 1")
    assert "set TZ" in read(text, env={"TZ": "UTC"}, status=1).err


@pytest.mark.parametrize("line, other, options", [
    (POSTGRES, "2026-12-25 11:04:04.377 UTC [150] LOG:  checkpoint starting: time", []),
    (POSTGRES, "2026-12-25 11:04:04.377 UTC [184] STATEMENT:  update t set pid=184, took=9ms", []),
    ("db | " + POSTGRES, "db | 2026-12-25 11:04:04.377 UTC [184] ERROR:  no\ndb | \tand", []),
    (FORMS["postgres %n"][0], "1798196644.377 150 LOG:  checkpoint starting: time", []),
    (ENVOY, "[2026-12-25 11:04:04.377][1][info][main] all clusters initialized", ["-t184"]),
    (NGINX, '{"msec": 1798196644.377, "msg": "reloading"}', []),
    (PAIRS, "msec=1798196644.377 msg=reloading", [])], ids=range(7))
def test_a_servers_other_messages_are_counted_however_many(line, other, options):
    result = read(f"{other}\n" * 500 + log_of(line), *options).json()
    assert (result["requests"], result["skipped"]) == (18, 500 * len(other.splitlines()))
    assert f"skipped {result['skipped']:,} lines" in findings(result)["skipped-lines"]


@pytest.mark.parametrize("line, bad, cell", [
    (TABLE, "184 1798196644.1 soon", "'soon' is not a time"),
    (TABLE, "failed to start", "'failed' is not a thread's id"),
    (POSTGRES, "Segmentation fault", "'Segmentation fault' is in no known format"),
    (NGINX, '{"pid": 184, "msec": 1798196644.3, "request_time": "-"}', "'-' is not a duration"),
    (PAIRS, "pid=184 took=3ms", "two columns must be called")], ids=range(5))
def test_bad_lines_are_skipped_unless_they_are_half_of_the_log(line, bad, cell):
    first, rest = log_of(line).split("\n", 1)
    result = read(f"{first}\n" + f"{bad}\n" * 17 + rest).json()
    assert result["requests"] == 18
    assert f"skipped 17 lines that are no request; line 2: {cell}" in findings(result)[
        "skipped-lines"]
    assert f"line 2: {cell}" in read(f"{first}\n" + f"{bad}\n" * 18 + rest, status=1).err


@pytest.mark.parametrize("line", [
    TABLE, PAIRS, NGINX, POSTGRES, ENVOY, "tid=184 ts={end.unix} took={ms}ms"], ids=range(6))
def test_a_half_written_line_is_whole_or_skipped_wherever_it_ends(line):
    *others, last = log_of(line).splitlines(keepends=True)
    whole = read("".join(others) + last, "-t184", "--slowest=18").json()
    times = {(r["start_ns"], r["duration_ns"]) for r in whole["slow"]}
    for length in range(len(last) - 1, 0, -3):
        result = read("".join(others) + last[:length], "-t184", "--slowest=18").json()
        assert {(r["start_ns"], r["duration_ns"]) for r in result["slow"]} <= times
        assert result["requests"] + ("skipped-lines" in findings(result)) == 18


def test_a_duration_without_a_unit_is_never_guessed_in_silence():
    result = read(log_of("tid=184 ts={end.unix} duration={s}")).json()
    assert "'duration' has no unit" in findings(result)["assumed-unit"]
    for number in "{whole_ms}", "{ms}":
        text = log_of("tid=184 ts={end.unix} duration=" + number)
        assert "--columns duration_ms=duration" in read(text, status=1).err
        check(read(text, "--columns=duration_ms=duration").json(), None)


@pytest.mark.parametrize("text, options, status, cause", [
    (log_of(ENVOY), [], 2, "name the server with -t, -p or --comm"),
    (log_of("2026-12-25 11:04:04 UTC [184] LOG:  duration: {ms} ms"), [], 1, "whole seconds"),
    ('[\n  {\n    "pid": 184\n  }\n]\n', [], 1, "jq -c"),
    (log_of("ts={end.unix} threadId=27 took={ms}ms"), [], 1, "--columns tid="),  # ksoftirqd/1
    (log_of(PAIRS), ["--columns=when=msec"], 2, "'when' is not tid"),
    (log_of(PAIRS), ["--log-format=$pid $uri"], 2, "--log-format: two columns"),
    (log_of(PAIRS), ["--log-format=<$start $end"], 1, "does not fit --log-format")], ids=range(7))
def test_refusals(text, options, status, cause):
    assert cause in read(text, *options, status=status).err


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """In a process that also has a thread that spins, a serves 100 to 150 ms, with 40 ms of disk,
    and b serves 120 to 130 ms. Both serve 200 to 210 ms."""
    story = Story("spin tid=20", "a tid=21 process=spin", "b process=spin")
    story.at(0, "cpu0 sw idle R>a", "cpu1 sw idle R>b", "cpu2 sw idle R>spin")
    story.sleep("a", 1, 100, f"main;{POLL}").sleep("a", 105, 145, f"main;load;{DISK}", state="D")
    story.sleep("a", 150, 200, f"main;{POLL}").sleep("a", 210, 300, f"main;{POLL}")
    for start, end in (1, 120), (130, 200), (210, 300):
        story.sleep("b", start, end, f"main;{POLL}", cpu=1)
    story.at(300, "cpu2 sw spin R>idle")
    return story.write(tmp_path_factory.mktemp("pool"), monotonic=True)


def spans(pool, prefix, times, *options, **checks):
    text = "".join(f"{prefix} start={START_NS / 1e9 + start / 1e3:.3f} took={ms}ms\n"
                   for start, ms in times)
    return run("request-report", "--format=json", "--requests=-", *options, *pool, stdin=text,
               **checks)


@pytest.mark.parametrize("prefix, options", [("pid=20", []), ("", ["-p20"])])
def test_of_several_threads_the_one_that_ran_at_both_ends_served(pool, prefix, options):
    result = spans(pool, prefix, [(101, 48), (120, 10), (200, 10), (250, 5)], *options).json()
    assert [(r["comm"], r["causes"][0]["kind"]) for r in result["slow"]] == [
        ("a", "disk"), ("b", "running"), ("spin", "running")]
    assert result["unmatched"] == 1
    assert "1 of up to 10.0 ms fit none or several" in findings(result)["inferred-threads"]
    assert "cannot tell which" in spans(pool, prefix, [(200, 10)], *options, status=1).err


def test_an_id_whose_thread_slept_through_its_requests_is_anothers(pool):
    asleep = [(10 + 5 * n, 2) for n in range(10)]
    assert "slept throughout" in spans(pool, "tid=21", asleep, status=1).err
    assert spans(pool, "tid=21", asleep[1:]).json()["requests"] == 9
    assert spans(pool, "tid=21", asleep + [(101, 2)] * 10).json()["requests"] == 20
