"""The flame graph and the HTML report work in a second browser."""
import pytest
from support.firefox import launch
from support.tools import incident, run

ROW = "[...document.querySelectorAll('.row')].find((row) => row.title.startsWith('{}'))"
FRAME = "[...document.querySelectorAll('.frames g')].find((g) => g.textContent.startsWith('{} '))"


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with launch(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


def test_a_flame_graph_zooms_and_searches(firefox, tmp_path):
    run("flamesvg", "-o", tmp_path / "flame.svg", stdin="a;hit 10\na;miss 30\nb;hit 60\n")
    firefox.open(tmp_path / "flame.svg")
    firefox.click(FRAME.format("a"))
    assert not firefox.evaluate(f"Boolean({FRAME.format('b')})")
    firefox.press("/hit")
    assert firefox.text("#matched").startswith("Matched: 25.0% of view, 70.0% of all")


def test_a_report_opens_on_its_stall_and_follows_the_reader(firefox, tmp_path):
    run("trace-report", "--format=html", "-o", tmp_path / "report.html", *incident("flock"))
    firefox.open(tmp_path / "report.html")
    assert "culprit" in firefox.evaluate(ROW.format("backup") + ".textContent")
    assert firefox.evaluate(f"Boolean({FRAME.format('copy_database')})")
    blocked_blue = """(() => {
        const canvas = document.querySelector("canvas");
        const { width, height } = canvas;
        const { data } = canvas.getContext("2d").getImageData(width / 2, 0, 1, height);
        return data.join().includes("95,165,236,255");
    })()"""
    assert firefox.evaluate(blocked_blue)

    firefox.click(ROW.format("backup"), across=0.4)
    assert firefox.text(".viewer .heading").startswith("Wall-clock timebackup, over")
    firefox.press("0w")
    firefox.wait_for("!document.querySelector('.chip') && /--time/.test(document.body.innerText)")
    firefox.call("Back")
    firefox.wait_for("!/--time/.test(document.querySelector('.same-view').textContent)")
