"""pprof's profiles, wherever folded stacks are read."""
import gzip

import pytest
from support.pprof import field, heap_profile, sample
from support.profiles import as_text, lines, random_stacks, summed
from support.tools import run

INLINED, UNNAMED = "main;grow;new:node", "main;[libz.so.1]"


def exported(text, *options):
    return run("fold-filter", "--format=pprof", *options, stdin=text).raw


@pytest.mark.parametrize("profile, options, stacks, total", [
    (heap_profile(), [], {INLINED: 200, UNNAMED: 10, "[unknown]": 1}, "211 bytes"),
    (gzip.compress(heap_profile(field(14, 3))), [],
     {INLINED: 500, UNNAMED: 70, "main": 8, "[unknown]": 1}, "579 bytes"),
    (heap_profile(field(14, 3)), ["--sample-type=inuse_objects"],
     {INLINED: 2, UNNAMED: 1, "[unknown]": 1}, "4 inuse_objects")],
    ids=["the last", "the default", "the chosen"])
def test_sample_types(profile, options, stacks, total):
    assert run("fold-filter", *options, stdin=profile).folded() == stacks
    assert f"Total {total}\n" in run("fold-top", *options, stdin=profile).out


def test_our_own_export_comes_back_whole():
    stacks = random_stacks(6, 5000)
    assert run("fold-filter", stdin=exported(as_text(stacks))).folded() == summed(stacks)
    for text in "a;[running] 20 / a;b;[blocked] 3000.5", "a 0 7 / b 5 0", "a;[running] 1 2":
        assert run("fold-filter", stdin=exported(lines(text))).out == lines(text)
    assert "Total 7.00 ms" in run("fold-top", stdin=exported("a 7", "--unit=ms")).out


def test_every_folded_command_reads_it(tmp_path):
    (tmp_path / "old").write_bytes(exported(lines("m;a 100 / m;b 50 / m;c 40")))
    assert "190 samples" in run("flamesvg", tmp_path / "old").out
    assert run("fold-diff", tmp_path / "old", "-", stdin="m;a 1").out.startswith("m;a 100 1\n")
    assert "is a pprof profile" in run("offcpu-fold", tmp_path / "old", status=1).err


@pytest.mark.parametrize("profile, options, cause", [
    (heap_profile(), ["--sample-type=cpu"], "no sample type 'cpu', but alloc_objects, alloc_space"),
    (heap_profile(sample([1], [0, 0, 0, -5])), [], "byte 73: a value is negative"),
    (heap_profile(sample([9], [1, 1, 1, 1])), [], "location 9"),
    (heap_profile(sample([1], [1])), [], "damaged"),
    (heap_profile(*[sample([1], [2**63 - 1] * 4)] * 3), [], "overflows")], ids=range(5))
def test_refusals(profile, options, cause):
    assert cause in run("fold-filter", *options, stdin=profile, status=1).err


def test_no_truncation_passes_for_a_profile():
    whole = heap_profile()
    for length in range(45, len(whole)):
        assert "truncated" in run("fold-filter", stdin=whole[:length], status=1).err
