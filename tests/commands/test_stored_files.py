"""What any release has written still opens, whole."""
import csv

import pytest
from support.tools import TESTDATA, bundled, run

each_version = pytest.mark.parametrize(
    "folder", sorted((TESTDATA / "stored").glob("[0-9]*")), ids=lambda folder: folder.name)


def counts(text):
    return [[word if i == 0 else float(word) for i, word in enumerate(line.split())]
            for line in text.splitlines()]


@each_version
@pytest.mark.parametrize("name", ["states.svg", "states.folded", "change.svg", "change.folded"])
def test_profiles(folder, name):
    original = (folder / name).with_suffix(".folded").read_text()
    assert counts(run("fold-filter", "--strict", folder / name).out) == counts(original)


@each_version
def test_histograms(folder):
    with open(TESTDATA / "captures" / "waits.states.tsv") as file:
        blocked = {row["comm"]: int(row["blocked_ns"])
                   for row in csv.DictReader(file, delimiter="\t")}
    merged = run("wait-hist", "--merge", "--format=json", *[folder / "blocked.json"] * 2).json()
    assert {group["key"]: group["total_ns"] for group in merged["groups"]} == {
        name: 2 * blocked[name] for name in ("backend", "sleeper")}


@each_version
def test_packs(folder):
    *symbols, capture = bundled("before-1.data")
    from_pack = run("offcpu-fold", "--pack", folder / "pack", capture).out
    assert "slow_query" in from_pack and from_pack == run("offcpu-fold", *symbols, capture).out
