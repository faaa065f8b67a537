"""Whole-machine captures of real servers, each with a planted cause or none."""
import re
import subprocess

import pytest
from support.corpus import CORPUS, read_table
from support.reports import finding_ids, report

FOLDER = CORPUS / "oncall"
ROWS = read_table(FOLDER / "index.tsv") if FOLDER.is_dir() else []
KINDS = {"spin": "lock", "remote": "dependency"}
# These have no snapshot and no block events, so the report must say what is missing.
UNNAMEABLE = {"disk-neighbour": ("disk", "unknown-disk-load"),
              "disk-neighbour-plain": ("disk", "unknown-disk-load"),
              "hung-stopped": ("timeout", "silent-server"), "hung-flock": ("hang", None)}
# The truth is the server's time, and each of two clients lost up to that much.
CLIENTS = {("two-faults", "throttled"): 2}


@pytest.fixture(scope="module")
def symbols(tmp_path_factory):
    folder = tmp_path_factory.mktemp("symbols")
    subprocess.run(["tar", "-C", folder, "-xf", FOLDER / "symbols.tar.zst"], check=True)
    return ["--kallsyms", folder / "kallsyms", "--symfs", folder / "symfs"]


def blamed(diagnosis):
    return [each[key] or "" for each in (diagnosis["culprit"], diagnosis["origin"]) if each
            for key in ("comm", "cgroup")]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['capture']}-{row['kind']}")
def test_the_planted_cause_leads(symbols, row):
    result, name = report(*symbols, FOLDER / row["capture"]), row["capture"].removesuffix(".data")
    if row["kind"] == "none":
        assert result["outcome"] == "no-stall"
        return
    kind, finding = UNNAMEABLE.get(name, (KINDS.get(row["kind"], row["kind"]), None))
    leading = result["diagnoses"][:sum(each["capture"] == row["capture"] for each in ROWS)]
    diagnosis, = [each for each in leading if each["kind"] == kind]
    assert re.search(row["victim"], diagnosis["victims"][0]["comm"])
    assert not any(re.search(row["innocent"], each) for each in blamed(diagnosis))
    if name in UNNAMEABLE:
        assert finding in finding_ids(result) if finding else diagnosis["culprit"] is None
        return
    assert row["culprit"] == "-" or any(re.search(row["culprit"], each)
                                        for each in blamed(diagnosis))
    ratio = diagnosis["delay_ns"] / 1e6 / int(row["truth_ms"])
    assert .75 <= ratio <= 1.25 * CLIENTS.get((name, kind), 1)
