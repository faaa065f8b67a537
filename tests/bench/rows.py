"""What is measured. A row is a list of (job, goals): ours first, then those it is compared with."""
from functools import partial
from pathlib import Path
from typing import Callable

from support.tools import BIN, BUILD

from . import shapes
from .goals import Goal, extra_per_interval, faster, memory_under, memory_within, time_within
from .inputs import Inputs, count_intervals, threads_of
from .machine import machine
from .measure import Job
from .writer import Writer

Row = list[tuple[Job, list[Goal]]]

HANDOFFS, DWARF_HANDOFFS, SMALL_HANDOFFS = 500_000, 150_000, 1000
MACHINE_EVENTS = 2_000_000
FLAMEGRAPH_PL = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
# Each command that reads captures, with its formats other than the default.
FORMATS = {"offcpu-fold": "", "oncpu-fold": "", "wall-fold": "", "trace-info": "tsv json",
           "thread-states": "tsv json trace svg", "wait-hist": "tsv json svg",
           "lock-report": "tsv json folded", "critical-path": "json folded",
           "trace-report": "json html", "request-report": "json folded html",
           "trace-diff": "json folded html", "what-if": "json"}
LINEAR, NEARLY_LINEAR = time_within(11), time_within(12)


def ours(command: str, *paths: Path, options: tuple = (), note: str = "") -> Job:
    return Job(f"`{command}`{note}", [BIN / command, *options, *paths], list(paths))


def on_one_thread(command: str, capture: Path) -> Job:
    return Job(f"`{command}`, one thread", ["env", "OFFCPU_THREADS=1", BIN / command, capture],
               [capture])


def peer(words: str, *paths: Path) -> Job:
    label = Path(words).name.removesuffix(" -i")
    return Job(f"`{label}`", [*words.split(), *paths], list(paths))


def piped(job: Job, *operands: str) -> Job:
    *command, capture = job.command
    return Job(f"{job.label}, piped",
               ["sh", "-c", 'cat "$0" | "$@"', capture, *command, *operands], [capture])


def samply(capture: Path) -> Job:
    profile = capture.parent / "samply.json.gz"
    return Job("`samply import -s`", ["samply", "import", "-s", "-o", profile, capture], [capture])


def with_floor(*row: tuple[Job, list[Goal]]) -> Row:
    return [*row, (peer("cat", *row[0][0].inputs), [])]


def decoding(capture: Path) -> tuple[Job, list[Goal]]:
    return Job("decoding alone", [BUILD / "drivers/count_events", capture], [capture]), []


def offcpu(inputs: Inputs) -> Row:
    """frame-pointer stacks"""
    capture = inputs.busy(HANDOFFS)
    return with_floor((ours("offcpu-fold", capture), []),
                      (on_one_thread("offcpu-fold", capture), []),
                      (peer("perf script -i", capture), [faster(60), memory_within(0.5)]),
                      (samply(capture), []))


def states(inputs: Inputs) -> Row:
    """time per thread and state"""
    capture = inputs.busy(HANDOFFS)
    return with_floor((ours("thread-states", capture), []),
                      (on_one_thread("thread-states", capture), []),
                      (peer("perf sched timehist -s -i", capture), [faster(8)]), decoding(capture))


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
                      (samply(capture), [faster(20)]))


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


def ftrace(inputs: Inputs) -> Row:
    """ftrace text, against counting its lines"""
    trace = inputs.ftrace(1_000_000)
    return [(ours("thread-states", trace), []), (peer("wc -l", trace), [time_within(15)])]


def small(inputs: Inputs) -> Row:
    """a small capture, where loading symbols is the work"""
    capture = inputs.busy(SMALL_HANDOFFS)
    return with_floor((ours("offcpu-fold", capture), []),
                      (peer("perf script -i", capture), [faster(1)]))


def flame(inputs: Inputs) -> Row:
    """drawing a flame graph"""
    folded = inputs.folded(0)
    return with_floor((ours("flamesvg", folded), [memory_under(250)]),
                      (ours("fold-filter", folded), []), (ours("fold-top", folded), []),
                      (peer(FLAMEGRAPH_PL, folded), [faster(70)]),
                      (peer("inferno-flamegraph", folded), [faster(3), memory_within(1)]))


def diff(inputs: Inputs) -> Row:
    """comparing two profiles"""
    before, after = inputs.folded(0), inputs.folded(1)
    return with_floor((ours("fold-diff", before, after), []),
                      (ours("flamesvg", before, note=", one file"), [time_within(2)]),
                      (peer("inferno-diff-folded", before, after), []))


def on_recording(command: str, capture: Path, note: str = "") -> Job:
    options = ("-p", threads_of(capture)[0]["pid"]) if command == "critical-path" else ()
    return ours(command, *[capture] * (1 + (command == "trace-diff")), options=options, note=note)


def blame(command: str, inputs: Inputs) -> Row:
    """finding the culprit"""
    capture = inputs.busy(HANDOFFS)
    goals = [time_within(4), extra_per_interval(64, count_intervals(capture))]
    return with_floor((on_recording(command, capture), []), (ours("offcpu-fold", capture), goals))


def report(inputs: Inputs) -> Row:
    """the whole diagnosis"""
    capture = inputs.busy(HANDOFFS)
    return [(ours("trace-report", capture), []), (ours("offcpu-fold", capture), [time_within(5)])]


def regression(inputs: Inputs) -> Row:
    """comparing two captures"""
    capture = inputs.busy(HANDOFFS)
    return [(ours("trace-diff", capture, capture), []),
            (ours("trace-report", capture, capture, note=", of both"), [time_within(1)])]


def replay(inputs: Inputs) -> Row:
    """ranking changes by their gain"""
    capture = inputs.busy(HANDOFFS)
    return [(ours("what-if", capture), []), (ours("trace-report", capture), [time_within(4)])]


def requests(inputs: Inputs) -> Row:
    """a million requests"""
    capture = inputs.busy(HANDOFFS)
    options = ("--requests", inputs.requests(capture, 1_000_000))
    return [(ours("request-report", capture, options=options), []),
            (ours("offcpu-fold", capture), [time_within(6)])]


def record(inputs: Inputs) -> Row:
    """what recording costs a program that does nothing but switch"""
    program = [inputs.program("busy"), inputs.scaled(HANDOFFS // 2)]
    recorder = [BIN / "trace-record", "-o", inputs.folder / "overhead.data", "--"]
    return [(Job("`trace-record -- busy`", recorder + program, []), []),
            (Job("`trace-record -- true`", recorder + ["true"], []), []),
            (Job("`busy`", program, []), [])]


def growth(command: str, goals: list[Goal], inputs: Inputs) -> Row:
    """ten times the events"""
    return with_floor((on_recording(command, inputs.busy(10 * HANDOFFS)), []),
                      (on_recording(command, inputs.busy(HANDOFFS), ", a tenth"), goals))


def growth_from_pipe(inputs: Inputs) -> Row:
    """ten times the events, from a pipe"""
    whole, tenth = inputs.busy(10 * HANDOFFS), inputs.busy(HANDOFFS)
    return with_floor((piped(ours("offcpu-fold", whole)), []),
                      (piped(ours("offcpu-fold", tenth, note=", a tenth")),
                       [LINEAR, memory_within(2)]))


def readers(command: str, inputs: Inputs) -> Row:
    """many waiters behind one busy holder"""
    capture = inputs.readers(2000)
    return [(ours(command, capture), []), (ours("offcpu-fold", capture), [time_within(5)]),
            (ours(command, inputs.readers(200), note=", a tenth"), [NEARLY_LINEAR])]


def on_shape(command: str, capture: Path, *options: object, note: str = "") -> Job:
    symbols = ("--kallsyms", capture.parent / "kallsyms", "--symfs", capture.parent / "symfs")
    return ours(command, capture, options=symbols + options, note=note)


def servers(command: str, inputs: Inputs) -> Row:
    """a minute of PostgreSQL, nginx and Redis under load, recorded in a guest"""
    capture = inputs.servers()
    return with_floor((on_shape(command, capture), []), (piped(on_shape(command, capture)), []),
                      (on_shape(command, inputs.servers(compressed=True), note=", `-z`"), []))


def every_format(inputs: Inputs) -> Row:
    """every command in every format, and from a pipe and `-z`, on those servers"""
    capture = inputs.servers()
    needs = {"critical-path": ["--comm=pgbench"], "trace-diff": [capture],
             "request-report": ["--comm=redis-server", "--between=do_epoll_wait"]}
    jobs = []
    for command, formats in FORMATS.items():
        options = needs.get(command, [])
        jobs += [on_shape(command, capture, *options),
                 *(on_shape(command, capture, *options, f"--format={name}", note=f" as {name}")
                   for name in formats.split()),
                 piped(on_shape(command, capture, *options), "-"),
                 on_shape(command, inputs.servers(compressed=True), *options, note=", `-z`")]
    jobs.append(on_shape("trace-pack", capture, "-o", inputs.folder / "pack"))
    return [(job, []) for job in jobs]


def fleet(inputs: Inputs) -> Row:
    """200 small captures of one kernel"""
    capture = inputs.busy(SMALL_HANDOFFS)
    return [(ours("trace-report", *[capture] * 200, note=", of 200"), []),
            (ours("trace-report", capture), [])]


def big_machine(inputs: Inputs, times: int = 1) -> Path:
    return inputs.synthetic("machine", machine, times * MACHINE_EVENTS)


def machine_against_perf(command: str, times: float, inputs: Inputs) -> Row:
    """128 CPUs, 20,000 threads and 500 cgroups"""
    capture = big_machine(inputs)
    return with_floor((on_shape(command, capture), []),
                      (peer("perf sched timehist -s -i", capture), [faster(times)]),
                      decoding(capture))


def machine_window(inputs: Inputs) -> Row:
    """50 ms of that machine's second"""
    capture, window = big_machine(inputs), f"--time=+{inputs.scale / 2:f},+{inputs.scale * .55:f}"
    return [(on_shape("trace-report", capture, window, note=" for a twentieth"), []),
            (on_shape("trace-report", capture), [time_within(0.33), memory_within(0.33)])]


def machine_page(inputs: Inputs) -> Row:
    """that machine's report as HTML"""
    capture = big_machine(inputs)
    return [(on_shape("trace-report", capture, "--format=html", note=" as HTML"), []),
            (on_shape("trace-report", capture), [time_within(2)])]


def machine_others(inputs: Inputs) -> Row:
    """the other analyses of that machine"""
    capture = big_machine(inputs)
    return [(on_shape(command, capture, *options), []) for command, *options in [
        ["trace-report"], ["lock-report"], ["what-if"], ["trace-diff", capture],
        ["request-report", "--between=do_epoll_wait"]]]


def machine_growth(command: str, goals: list[Goal], inputs: Inputs) -> Row:
    """ten times as long on that machine"""
    return [(on_shape(command, big_machine(inputs, 10)), goals),
            (on_shape(command, big_machine(inputs), note=", a tenth"), [NEARLY_LINEAR])]


def shape_rows(name: str, shape: Callable[[int], Writer], size: int,
               commands: dict[str, list[Goal]]) -> dict[str, Callable[[Inputs], Row]]:
    """A row for each of the commands and for trace-report, against a tenth of the size."""
    def job(command: str, capture: Path, note: str = "") -> Job:
        options = ("-p", shapes.MAIN) if command == "critical-path" else ()
        return on_shape(command, capture, *options, note=note)

    def row(command: str, goals: list[Goal], inputs: Inputs) -> Row:
        tenth = inputs.synthetic(name, shape, size // 10)
        return [(job(command, inputs.synthetic(name, shape, size)), goals),
                (job(command, tenth, ", a tenth"), [NEARLY_LINEAR])]
    row.__doc__ = getattr(shape, "func", shape).__doc__
    return {f"{name}-{SHORT_NAMES[command]}": partial(row, command, goals)
            for command, goals in {**commands, "trace-report": []}.items()}


SHORT_NAMES = {"offcpu-fold": "fold", "thread-states": "states", "lock-report": "locks",
               "critical-path": "path", "trace-report": "report"}
FOLD, STATES = {"offcpu-fold": []}, {"thread-states": []}
LOCKS, PATH = {"lock-report": []}, {"critical-path": []}

ROWS = {
    **{row.__name__: row for row in (
        offcpu, states, histogram, dwarf, compressed, text, ftrace, small, flame, diff)},
    "locks": partial(blame, "lock-report"),
    "path": partial(blame, "critical-path"),
    **{row.__name__: row for row in (report, regression, replay, requests, fleet, record)},
    "servers-fold": partial(servers, "offcpu-fold"),
    "servers-states": partial(servers, "thread-states"),
    "servers-report": partial(servers, "trace-report"),
    "servers-formats": every_format,
    "grow-file": partial(growth, "offcpu-fold", [LINEAR, memory_within(2)]),
    "grow-pipe": growth_from_pipe,
    "grow-locks": partial(growth, "lock-report", [LINEAR]),
    "grow-path": partial(growth, "critical-path", [LINEAR]),
    "grow-report": partial(growth, "trace-report", [NEARLY_LINEAR]),
    "grow-replay": partial(growth, "what-if", [NEARLY_LINEAR]),
    "grow-regression": partial(growth, "trace-diff", [NEARLY_LINEAR]),
    "machine-fold": partial(machine_against_perf, "offcpu-fold", 20),
    "machine-states": partial(machine_against_perf, "thread-states", 12),
    "machine-report": partial(machine_against_perf, "trace-report", 8),
    "machine-window": machine_window,
    "machine-html": machine_page,
    "machine-others": machine_others,
    "grow-machine-fold": partial(machine_growth, "offcpu-fold", []),
    "grow-machine-states": partial(machine_growth, "thread-states", []),
    "grow-machine-report": partial(machine_growth, "trace-report", [memory_under(800)]),
    "readers-locks": partial(readers, "lock-report"),
    "readers-report": partial(readers, "trace-report"),
    **shape_rows("runq", shapes.runq, 20_000, PATH),
    **shape_rows("fanin", shapes.fanin, 10_000, LOCKS | PATH),
    **shape_rows("faninchain", shapes.faninchain, 10_000, LOCKS | PATH),
    **shape_rows("chain", shapes.chain, 20_000, LOCKS | PATH),
    **shape_rows("mmaps", shapes.mmaps, 100_000, FOLD),
    **shape_rows("forkmaps", shapes.forkmaps, 20_000, FOLD),
    **shape_rows("processes", shapes.processes, 20_000, FOLD),
    **shape_rows("stacks", shapes.stacks, 1_000_000, {"lock-report": [memory_under(400)]}),
    **shape_rows("64cpus", partial(shapes.cpus, 64), 1_000_000, FOLD | STATES),
    **shape_rows("256cpus", partial(shapes.cpus, 256), 500_000, FOLD),
    **shape_rows("oneround", partial(shapes.cpus, 8, round_size=10**9), 500_000, FOLD),
}
