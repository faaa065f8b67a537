"""The HTML report, in Chromium."""
from pathlib import Path

import pytest
from support.browser import check_verdict, names_in, run_node_tests
from support.crowds import dense_capture
from support.stories import POLL, RECEIVE, SEND, SYSCALL, Story
from support.synth import Capture

SCRIPT = Path(__file__).with_name("page.test.mjs")
MARKUP = "<img src=x onerror=alert(1)></script><!--"

# app waits for db, which waits for disk. For 10 ms, the records of CPU 1 are missing.
CHAIN = """0 cpu0 sw idle R>app / 0 cpu1 sw idle R>db / 0 cpu2 sw idle R>disk
           1000 cpu0 sw app S>idle [main;ask;pipe_read_[k]]
           2000 cpu1 sw db S>idle [main;fetch;pipe_read_[k]]
           40000 cpu2 disk wakes db [main;done] / 40100 cpu1 sw idle R>db
           50000 cpu1 db wakes app [main;reply] / 50100 cpu0 sw idle R>app
           60000 cpu1 sw db R>other / 70000 cpu1 lost 5 / 70000 cpu1 sw other R>db
           100000 cpu0 sw app S>idle"""
HOSTILE = f"""thread a comm="</script><b>" cgroup=/<i>
              0 sw idle R>a / 10 sw a S>idle [main;{MARKUP.replace(" ", "+")}]
              900 idle wakes a / 910 sw idle R>a / 1000 sw a S>idle"""
STOPPED = """0 cpu0 sw idle R>app / 1000 cpu0 sw app T>idle [main;serve]
             500000 cpu1 sw idle R>other"""
TOWER = ";".join(f"f{depth}" for depth in range(60))
# Forty threads take turns. One stack is tall and light, so that the graph opens at its base.
CROWD = " / ".join(["0 sw idle R>t0", f"100 sw t0 S>t1 [{TOWER}]"] + [
    f"{100 * number + 100} sw t{number} S>t{number + 1} [main;wait]" for number in range(1, 40)])


def queue():
    """app asks db through proxy, each time just after db has begun a long job for batch."""
    story = Story()
    story.at(0, *(f"cpu{cpu} sw idle R>{name}"
                  for cpu, name in enumerate(["app", "proxy", "db", "batch"])))
    connect, send = f"main;{SYSCALL};unix_stream_connect_[k]", f"main;{SEND}"
    for at in range(0, 2000, 100):
        ask = send if at else connect
        story.sleep("db", at + 1, at + 5, f"main;{POLL}", 2, waker="batch", by=ask)
        story.sleep("batch", at + 6, at + 90, f"main;{RECEIVE}", 3, waker="db", by=send)
        story.sleep("proxy", at + 1, at + 8, f"main;{POLL}", 1, waker="app", by=ask)
        story.sleep("app", at + 9, at + 94, f"main;{RECEIVE}", 0, waker="proxy", by=send)
        story.sleep("proxy", at + 10, at + 92, f"main;{POLL}", 1, waker="db", by=send)
    return story.capture()


def timeouts():
    """app looks up a name three times, and waits a second for an answer that never comes."""
    story = Story().at(0, "cpu0 sw idle R>app")
    for at in range(1, 3000, 1001):
        story.sleep("app", at, at + 1000, f"main;getaddrinfo;{SYSCALL};do_sys_poll_[k]")
    return story.capture()


def write_captures(scratch):
    """The script finds each synthetic capture's arguments in a file of its name."""
    captures = {"chain": Capture(CHAIN), "hostile": Capture(HOSTILE), "dense": dense_capture(),
                "stopped": Capture(STOPPED), "crowd": Capture(CROWD), "queue": queue(),
                "timeouts": timeouts()}
    for name, capture in captures.items():
        folder = scratch / f"{name}.files"
        folder.mkdir(exist_ok=True)
        (scratch / name).write_text("\n".join(map(str, capture.write(folder))))


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("pages")
    write_captures(scratch)
    return run_node_tests(SCRIPT, scratch)


@pytest.mark.parametrize("name", names_in(SCRIPT))
def test_page(name, report):
    check_verdict(name, report)
