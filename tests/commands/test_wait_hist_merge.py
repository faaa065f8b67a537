import codecs
import gzip
import json

import pytest
from support.tools import TESTDATA, run

CAPTURES = [TESTDATA / "captures" / name for name in ("waits.data", "convoy.data", "after-1.data")]
KALLSYMS = ["--kallsyms", TESTDATA / "captures/kallsyms"]


def saved(group=None, bucket=None, **changes):
    """Three wake-ups of 1,000, 1,005 and 7,000 ns, as version 1 stores them."""
    return json.dumps({
        "format": "wait-hist", "version": 1, "of": "woken", "by": "none",
        "groups": [{
            "key": "all", "count": 3, "total_ns": 9005, "min_ns": 1000, "max_ns": 7000,
            "censored": 1, "censored_max_ns": 40,
            "worst": {"start_ns": 5, "pid": 1, "tid": 2, "comm": "db", "cpu": None, "host": "a"},
            "buckets": [{"low_ns": 1000, "high_ns": 1010, "count": 2},
                        {"low_ns": 7000, "high_ns": 7050, "count": 1, **(bucket or {})}],
            **(group or {})}],
        **changes}, indent=1).encode()


def merged(stdin, *options, status=0):
    return run("wait-hist", "--merge", "--format=json", *options, stdin=stdin, status=status)


@pytest.mark.parametrize("of, by", [
    ("woken", "none"), ("runnable", "cpu"), ("blocked", "reason"), ("offcpu", "tid"),
    ("running", "comm")])
def test_merging_equals_one_run_in_any_order(tmp_path, of, by):
    options = ["--of", of, "--by", by, *KALLSYMS]
    parts = [tmp_path / f"{capture.stem}.json" for capture in CAPTURES]
    for capture, part in zip(CAPTURES, parts):
        run("wait-hist", *options, "--format=json", "-o", part, capture)
    for form in ("text", "tsv", "json", "svg"):
        whole = run("wait-hist", *options, "--format", form, *CAPTURES).raw
        assert run("wait-hist", "--merge", "--format", form, *parts).raw == whole
        assert run("wait-hist", "--merge", "--format", form, *parts[::-1]).raw == whole


def test_documents_in_a_row_add_up():
    [group] = merged(saved() * 4).json()["groups"]
    assert [group[key] for key in ("count", "total_ns", "censored", "p50_ns", "p90_ns")] == [
        12, 4 * 9005, 4, 1005, 7000]


def test_a_tie_for_the_worst_goes_to_the_earlier():
    earlier = saved(group={"worst": {"start_ns": 4, "comm": "first"}})
    for stream in (saved() + earlier, earlier + saved()):
        assert merged(stream).json()["groups"][0]["worst"]["comm"] == "first"


@pytest.mark.parametrize("variant", [
    codecs.BOM_UTF8 + saved(), saved().replace(b"\n", b"\r\n"), b"\n\n" + saved() + b"\n \n",
    gzip.compress(saved()), saved(future="key", group={"p9999_ns": 1, "p50_ns": "stale"}),
], ids=["bom", "crlf", "blank-lines", "gzip", "more-keys"])
def test_files_as_people_save_them(variant):
    assert merged(variant).raw == merged(saved()).raw


HUGE = {"count": 2**63, "total_ns": 0, "min_ns": 0, "max_ns": 0,
        "buckets": [{"low_ns": 0, "high_ns": 1, "count": 2**63}]}
REFUSALS = {
    "empty": b"",
    "UTF-16": saved().decode().encode("utf-16"),
    "cut short": saved()[:-20],
    "invalid JSON": saved() + b"\nssh: connection refused\n",
    "nesting too deep": b'{"a":' + b"[" * 100_000,
    "not written by wait-hist": b'{"other": []}',
    "format version 2": saved(version=2),
    "--of blocked, which does not merge with --of woken": saved() + saved(of="blocked"),
    "--by cpu, which does not merge": saved() + saved(by="cpu"),
    "unknown value": saved(of="mean"),
    '"groups" has the type object': saved(groups={}),
    'groups[0]: "key" is missing': saved(groups=[7]),
    "holds a NUL": saved(group={"key": "a\0b"}),
    '"count" has the type double': saved(group={"count": 2.5}),
    '"censored" is out of range': saved(group={"censored": -1}),
    '"total_ns" is out of range': saved(group={"total_ns": 10**30}),
    "not the sum of the buckets": saved(group={"count": 4}),
    '"total_ns" does not fit': saved(group={"total_ns": 1}),
    '"max_ns" does not fit': saved(group={"max_ns": 8000}),
    '"worst" has the type null': saved(group={"worst": None}),
    "buckets[1]: its bounds": saved(bucket={"low_ns": 7001}),
    "out of order": saved(bucket={"low_ns": 5, "high_ns": 6}),
    "overflow 64 bits": saved(group=HUGE) * 2,
    "at most 256 MiB and 8,000,000 values": b'{"a":[' + b"null," * 8_100_000,
    "leave out --merge": CAPTURES[0].read_bytes(),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_bad_input_gets_one_line_with_its_cause(cause):
    result = merged(REFUSALS[cause], status=1)
    assert cause in result.err and len(result.err.splitlines()) == 1 and not result.out


def test_options_that_contradict_the_files_are_refused():
    assert "does not merge with --of blocked" in merged(saved(), "--of=blocked", status=1).err


def test_json_without_merge_names_the_option():
    assert "--merge" in run("wait-hist", stdin=saved(), status=1).err


def test_saved_names_stay_text():
    hostile = saved(by="comm", group={"key": "\x1b]0;x\x07</text>"})
    assert "\\x1b]0;x\\x07</text>" in merged(hostile, "--format=text").out
    assert "\\x07&lt;/text&gt;" in merged(hostile, "--format=svg").out
