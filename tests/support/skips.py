"""Why a test may be skipped. With CI set, any skip but `skip_on_this_machine` fails the run."""
import shutil

import pytest

MACHINE = "on this machine, "


def need_tools(*names):
    missing = [name for name in names if not shutil.which(name)]
    if missing:
        pytest.skip(f"needs {' and '.join(missing)}; run 'make test-deps'")


def skip_on_this_machine(reason):
    """For what no package can supply, such as a kernel setting."""
    pytest.skip(MACHINE + reason)


def is_excused(report):
    """The corpus is optional, in every part."""
    return MACHINE in report.longrepr[2] or report.nodeid.startswith("tests/corpus/")
