import os

import pytest

pytest.register_assert_rewrite("support")

from support.skips import is_excused  # noqa: E402  (after the line above, to be rewritten)


def is_worker(config):
    """Of a parallel run. Its controller sees every result, and speaks for all."""
    return hasattr(config, "workerinput")


def pytest_sessionfinish(session):
    if is_worker(session.config):
        return
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    for report in reporter.stats.get("skipped", []) if os.environ.get("CI") else []:
        if not is_excused(report):
            reporter.write_line(f"CI allows no skip: {report.nodeid}: {report.longrepr[2]}")
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_unconfigure(config):
    if is_worker(config):
        return
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (
        len(stats.get(outcome, [])) for outcome in ("passed", "failed", "error", "skipped")
    )
    print(f"{passed} passed, {failed + errors} failed" + (f", {skipped} skipped" * (skipped > 0)))
