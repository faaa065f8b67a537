"""What is measured. A row is a list of (job, goals): ours first, then those it is compared with."""
from functools import partial
from pathlib import Path

from support.tools import BIN

from .goals import Goal, extra_per_interval, faster, memory_under, memory_within, time_within
from .inputs import Inputs, count_intervals, threads_of
from .measure import Job

Row = list[tuple[Job, list[Goal]]]

HANDOFFS, DWARF_HANDOFFS, SMALL_HANDOFFS = 500_000, 150_000, 1000
FLAMEGRAPH_PL = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
LINEAR = time_within(11)


def ours(command: str, *paths: Path, options: tuple = (), note: str = "") -> Job:
    return Job(f"`{command}`{note}", [BIN / command, *options, *paths], list(paths))


def peer(words: str, *paths: Path) -> Job:
    label = Path(words).name.removesuffix(" -i")
    return Job(f"`{label}`", [*words.split(), *paths], list(paths))


def samply(capture: Path) -> Job:
    profile = capture.parent / "samply.json.gz"
    return Job("`samply import -s`", ["samply", "import", "-s", "-o", profile, capture], [capture])


def with_floor(*row: tuple[Job, list[Goal]]) -> Row:
    return [*row, (peer("cat", *row[0][0].inputs), [])]


def offcpu(inputs: Inputs) -> Row:
    """frame-pointer stacks"""
    capture = inputs.busy(HANDOFFS)
    return with_floor((ours("offcpu-fold", capture), []),
                      (peer("perf script -i", capture), [faster(35), memory_within(0.5)]),
                      (samply(capture), []))


def states(inputs: Inputs) -> Row:
    """time per thread and state"""
    capture = inputs.busy(HANDOFFS)
    return with_floor((ours("thread-states", capture), []),
                      (peer("perf sched timehist -s -i", capture), [faster(8)]))


def histogram(inputs: Inputs) -> Row:
    """wake-up latency"""
    capture = inputs.busy(HANDOFFS)
    return with_floor((ours("wait-hist", capture), []),
                      (peer("perf sched latency -i", capture), []))


def dwarf(inputs: Inputs) -> Row:
    """DWARF unwinding"""
    capture = inputs.busy(DWARF_HANDOFFS, dwarf=True)
    return with_floor((ours("offcpu-fold", capture), []),
                      (peer("perf script --no-inline -i", capture), [faster(12)]),
                      (samply(capture), [faster(5)]))


def compressed(inputs: Inputs) -> Row:
    """a capture from perf record -z"""
    capture = inputs.busy(HANDOFFS, compressed=True)
    return with_floor((ours("offcpu-fold", capture), []),
                      (peer("perf script -i", capture), [faster(10)]))


def text(inputs: Inputs) -> Row:
    """perf script text, against the time to print it"""
    capture = inputs.busy(HANDOFFS)
    return with_floor((ours("offcpu-fold", inputs.script(capture)), []),
                      (peer("perf script -i", capture), [faster(10)]))


def small(inputs: Inputs) -> Row:
    """a small capture, where loading symbols is the work"""
    capture = inputs.busy(SMALL_HANDOFFS)
    return with_floor((ours("offcpu-fold", capture), []),
                      (peer("perf script -i", capture), [faster(1)]))


def flame(inputs: Inputs) -> Row:
    """drawing a flame graph"""
    folded = inputs.folded(0)
    return with_floor((ours("flamesvg", folded), [memory_under(250)]),
                      (peer(FLAMEGRAPH_PL, folded), [faster(55)]),
                      (peer("inferno-flamegraph", folded), [faster(3), memory_within(1)]))


def diff(inputs: Inputs) -> Row:
    """comparing two profiles"""
    before, after = inputs.folded(0), inputs.folded(1)
    return with_floor((ours("fold-diff", before, after), []),
                      (ours("flamesvg", before, note=", one file"), [time_within(2)]),
                      (peer("inferno-diff-folded", before, after), []))


def on_recording(command: str, capture: Path, note: str = "") -> Job:
    options = ("-p", threads_of(capture)[0]["pid"]) if command == "critical-path" else ()
    return ours(command, capture, options=options, note=note)


def blame(command: str, inputs: Inputs) -> Row:
    """finding the culprit"""
    capture = inputs.busy(HANDOFFS)
    goals = [time_within(4), extra_per_interval(64, count_intervals(capture))]
    return with_floor((on_recording(command, capture), []), (ours("offcpu-fold", capture), goals))


def growth(command: str, goals: list[Goal], inputs: Inputs) -> Row:
    """ten times the events"""
    return with_floor((on_recording(command, inputs.busy(10 * HANDOFFS)), []),
                      (on_recording(command, inputs.busy(HANDOFFS), ", a tenth"), goals))


def growth_from_pipe(inputs: Inputs) -> Row:
    """ten times the events, from a pipe"""
    def piped(capture: Path, note: str) -> Job:
        return Job(f"`cat \\| offcpu-fold`{note}",
                   ["sh", "-c", 'cat "$1" | "$0"', BIN / "offcpu-fold", capture], [capture])
    return with_floor((piped(inputs.busy(10 * HANDOFFS), ""), []),
                      (piped(inputs.busy(HANDOFFS), ", a tenth"), [LINEAR, memory_within(2)]))


def synthetic_growth(command: str, shape: str, inputs: Inputs) -> Row:
    """ten times the events of a synthetic capture"""
    def job(fraction: float, note: str) -> Job:
        capture = inputs.synthetic(shape, fraction)
        options = ("--kallsyms", capture.parent / "kallsyms", "--symfs", capture.parent / "symfs")
        options += ("-p", "100") if command == "critical-path" else ()
        return ours(command, capture, options=options, note=note)
    return [(job(1, ""), []), (job(0.1, ", a tenth"), [LINEAR])]


ROWS = {
    **{row.__name__: row for row in (
        offcpu, states, histogram, dwarf, compressed, text, small, flame, diff)},
    "locks": partial(blame, "lock-report"),
    "path": partial(blame, "critical-path"),
    "grow-file": partial(growth, "offcpu-fold", [LINEAR, memory_within(2)]),
    "grow-pipe": growth_from_pipe,
    "grow-locks": partial(growth, "lock-report", [LINEAR]),
    "grow-path": partial(growth, "critical-path", [LINEAR]),
    "10k-processes": partial(synthetic_growth, "offcpu-fold", "processes"),
    "256-cpus": partial(synthetic_growth, "offcpu-fold", "cpus"),
    "one-round": partial(synthetic_growth, "offcpu-fold", "round"),
    "chain-locks": partial(synthetic_growth, "lock-report", "chain"),
    "chain-path": partial(synthetic_growth, "critical-path", "chain"),
}
