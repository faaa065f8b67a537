"""The manual's `sh` blocks run, they print what its `output` blocks show, and its links lead on."""
import os
import re
import subprocess

import pytest
from support.tools import BIN, ENVIRONMENT, ROOT, TESTDATA

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, kind):
    return re.findall(rf"^```{kind}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")],
                         ids=lambda page: page.name)
def test_commands(page, tmp_path):
    for folder in "captures", "incidents":
        (tmp_path / folder).symlink_to(TESTDATA / folder)
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", "".join(blocks(page, "sh"))], cwd=tmp_path,
        env={**os.environ, **ENVIRONMENT, "PATH": f"{BIN}:{os.environ['PATH']}", "HOME": tmp_path},
        stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    shown = [line for block in blocks(page, "output") for line in block.splitlines()]
    assert [line for line in shown if line not in done.stdout.splitlines()] == []


def test_links_lead_to_files_and_the_readme_lists_every_page():
    links = {page: {(page.parent / target).resolve() for target in
                    re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", page.read_text())} for page in PAGES}
    assert [target for page in PAGES for target in links[page] if not target.exists()] == []
    assert set(PAGES[1:]) <= links[ROOT / "README.md"]


def test_every_finding_is_in_a_man_page():
    sources = "".join(path.read_text() for folder in ("cmd", "libanalyze", "parsers")
                      for path in (ROOT / folder).rglob("*.c"))
    ids = set(re.findall(r'(?:findings_add|findings_need|diagnose)\([^,]+,\s*"([a-z-]+)"', sources))
    pages = "".join(path.read_text() for path in (ROOT / "docs" / "man").iterdir())
    assert "lost-records" in ids and {name for name in ids if f"*{name}*" not in pages} == set()
