"""The flame graph viewer, in Chromium."""
from pathlib import Path

import pytest
from support.browser import check_verdict, names_in, run_node_tests

SCRIPT = Path(__file__).with_name("viewer.test.mjs")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return run_node_tests(SCRIPT, tmp_path_factory.mktemp("pictures"))


@pytest.mark.parametrize("name", names_in(SCRIPT))
def test_viewer(name, report):
    check_verdict(name, report)
