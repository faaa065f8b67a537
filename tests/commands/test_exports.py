"""The pprof and speedscope formats, decoded here from their published definitions."""
import gzip
from collections import defaultdict

import pytest
from support.profiles import as_text, lines, random_stacks, summed
from support.tools import run

TIMED = lines("app;lookup;[blocked:futex] 3000.5 / app;[running] 20")


def varint(stream):
    value = shift = 0
    for byte in stream:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return value
    return None


def packed(data):
    stream = iter(data)
    return list(iter(lambda: varint(stream), None))


def message(data):
    """{field number: [values]} of a protocol buffer."""
    fields, stream = defaultdict(list), iter(data)
    while (tag := varint(stream)) is not None:
        value = varint(stream)
        assert tag & 7 in (0, 2)
        fields[tag >> 3].append(bytes([next(stream) for _ in range(value)]) if tag & 7 else value)
    return fields


class Pprof:
    def __init__(self, text, *options):
        result = run("fold-filter", "--format", "pprof", *options, stdin=text)
        profile = message(gzip.decompress(result.raw))
        strings = [string.decode() for string in profile[6]]
        assert strings[0] == ""

        def pairs(items):
            return [(strings[m[1][0]], strings[m[2][0]]) for m in map(message, items)]

        functions = {m[1][0]: strings[m[2][0]] for m in map(message, profile[5])}
        places = {m[1][0]: functions[message(m[4][0])[1][0]] for m in map(message, profile[4])}
        assert 0 not in functions and 0 not in places
        self.warnings, self.types = result.err, pairs(profile[1])
        self.values, self.labels = {}, {}
        for sample in map(message, profile[2]):
            stack = ";".join(places[place] for place in reversed(packed(sample[1][0])))
            self.values[stack] = packed(sample[2][0])
            self.labels[stack] = dict(pairs(sample[3]))


def speedscope(text, *options):
    """[(name, unit, {stack: weight})]"""
    document = run("fold-filter", "--format", "speedscope", *options, stdin=text).json()
    assert document["$schema"] == "https://www.speedscope.app/file-format-schema.json"
    names = [frame["name"] for frame in document["shared"]["frames"]]
    series = []
    for profile in document["profiles"]:
        assert profile["type"] == "sampled"
        assert profile["endValue"] - profile["startValue"] == sum(profile["weights"])
        stacks = (";".join(names[index] for index in sample) for sample in profile["samples"])
        weights = dict(zip(stacks, profile["weights"], strict=True))
        series.append((profile["name"], profile["unit"], weights))
    return series


def test_every_stack_survives():
    stacks = random_stacks(3, 20_000)
    expected = summed(stacks)
    assert Pprof(as_text(stacks)).values == {stack: [n] for stack, n in expected.items()}
    assert speedscope(as_text(stacks)) == [("all", "none", expected)]


def test_time_with_states():
    pprof = Pprof(TIMED)
    assert pprof.types == [("time", "nanoseconds")]
    assert pprof.values == {"app;lookup;[blocked:futex]": [3_000_500], "app;[running]": [20_000]}
    assert pprof.labels["app;lookup;[blocked:futex]"] == {"state": "blocked"}
    assert speedscope(TIMED) == [
        ("all", "microseconds", {"app;lookup;[blocked:futex]": 3000.5, "app;[running]": 20})
    ]


@pytest.mark.parametrize(
    "options, kind, value, unit",
    [
        ([], ("samples", "count"), 7, "none"),
        (["--unit", "ns"], ("time", "nanoseconds"), 7, "nanoseconds"),
        (["--unit", "ms"], ("time", "nanoseconds"), 7 * 10**6, "milliseconds"),
        (["--unit", "s"], ("time", "nanoseconds"), 7 * 10**9, "seconds"),
        (["--unit", "bytes"], ("space", "bytes"), 7, "bytes"),
        (["--countname", "waits"], ("waits", "count"), 7, "none"),
    ],
)
def test_units(options, kind, value, unit):
    pprof = Pprof("a 7\n", *options)
    assert (pprof.types, pprof.values) == ([kind], {"a": [value]})
    assert speedscope("a 7\n", *options) == [("all", unit, {"a": 7})]


def test_a_differential_has_two_series():
    text = lines("a 1 2 / b 0 3")
    pprof = Pprof(text)
    assert [name for name, _ in pprof.types] == ["before", "after"]
    assert pprof.values == {"a": [1, 2], "b": [0, 3]}
    assert speedscope(text) == [("before", "none", {"a": 1}), ("after", "none", {"a": 2, "b": 3})]


def test_names_become_valid_text():
    data, name = b'"q\\;\xff\x1b 1\n', r'"q\;\xff\x1b'
    assert Pprof(data).values == {name: [1]}
    assert speedscope(data)[0][2] == {name: 1}


def test_what_pprof_cannot_hold():
    pprof = Pprof("a 2.5\n")
    assert pprof.values == {"a": [3]} and "[rounded]" in pprof.warnings
    assert "63 bits" in run("fold-filter", "--format=pprof", stdin=f"a {2**63}\n", status=1).err
