"""trace-diff, from the fixed twin of a real server's capture to the faulty one."""
import re

import pytest
from support.corpus import read_table
from support.tools import run
from test_oncall import FOLDER, UNNAMEABLE, blamed, symbols  # noqa: F401

TWINS = read_table(FOLDER / "fixes.tsv") if FOLDER.is_dir() else []


def diff(options, *captures):
    return run("trace-diff", "--format=json", *options, *captures).json()


@pytest.mark.parametrize("row", [row for row in TWINS
                                 if int(row["fixed_elapsed_ms"]) <= .75 * int(row["elapsed_ms"])],
                         ids=lambda row: row["capture"])
def test_the_first_change_is_the_planted_cause(symbols, row):  # noqa: F811
    result = diff(symbols, FOLDER / row["fixed"], FOLDER / row["capture"])
    change = result["changes"][0]
    assert (result["outcome"], change["kind"]) == ("slower", row["kind"])
    if row["culprit"] != "-" and row["capture"].removesuffix(".data") not in UNNAMEABLE:
        assert any(re.search(row["culprit"], each) for each in blamed(change))


@pytest.mark.parametrize("again", sorted(FOLDER.glob("*-again.data")), ids=lambda path: path.name)
def test_two_runs_of_a_healthy_server_are_the_same(symbols, again):  # noqa: F811
    first = again.with_name(again.name.replace("-again", ""))
    assert diff(symbols, first, again)["outcome"] == "same"
