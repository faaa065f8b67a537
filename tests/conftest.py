import os

import pytest

pytest.register_assert_rewrite("support")

from support.skips import is_excused  # noqa: E402  (after the line above, to be rewritten)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    for report in reporter.stats.get("skipped", []) if os.environ.get("CI") else []:
        if not is_excused(report):
            reporter.write_line(f"CI allows no skip: {report.nodeid}: {report.longrepr[2]}")
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_unconfigure(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (
        len(stats.get(outcome, [])) for outcome in ("passed", "failed", "error", "skipped")
    )
    print(f"{passed} passed, {failed + errors} failed" + (f", {skipped} skipped" * (skipped > 0)))
