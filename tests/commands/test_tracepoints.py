"""A tracepoint means the same in binary and in text."""
import pytest
from support.synth import FORMS, START_NS, Capture
from support.tools import BUILD, incident, run

END_OF_FILE = 2**63 - 1
CASE = """thread app prio=19 cgroup=/pods/api / thread log prio=139 cgroup=/logs
    0 sw idle R>app / 1 app wakes log / 2 app migrates log 1 / 3 app sample [main;work]
    4 app irq_entry 29 "PCIe PME" / 5 app irq_exit 29 / 6 app softirq_entry 3
    7 app softirq_exit 3 / 8 app flock write 77 ret=1 / 9 app probe begin
    10 app posix_lock read 78 start=5 end=9 ret=-11 major=259 minor=2
    11 app fcntl_setlk unlock 78 / 12 app locks_remove unlock 78 / 13 app becomes prio=-1
    14 sw app S>log / 15 log sample [main]"""
API = "101", "/pods/api"
EXPECTED = [
    ("sched:sched_switch", "0", "/", "swapper/0:0 [120] app:101 [19]"),
    ("sched:sched_waking", *API, "log:102 [139]"),
    ("sched:sched_migrate_task", *API, "log:102 [139] 0>1"),
    ("cpu-clock", *API, ""),
    ("irq:irq_handler_entry", *API, "29 PCIe PME"),
    ("irq:irq_handler_exit", *API, "29"),
    ("irq:softirq_entry", *API, "3"),
    ("irq:softirq_exit", *API, "3"),
    ("filelock:flock_lock_inode", *API,
     f"800000 77 type=1 flags=130 pid=101 owner=10065 0-{END_OF_FILE} ret=1"),
    ("filelock:posix_lock_inode", *API,
     "10300002 78 type=0 flags=129 pid=101 owner=10065 5-9 ret=-11"),
    ("filelock:fcntl_setlk", *API,
     f"800000 78 type=2 flags=129 pid=101 owner=10065 0-{END_OF_FILE} ret=0"),
    ("filelock:locks_remove_posix", *API,
     f"800000 78 type=2 flags=65 pid=101 owner=10065 0-{END_OF_FILE} ret=0"),
    ("sched:sched_switch", *API, "app:101 [-1] log:102 [139]"),
    ("cpu-clock", "102", "/logs", ""),
]


def read(path, stdin=b""):
    """The clock reference, and (source, tid, cgroup, details) for each sample."""
    clocks, *lines = run(BUILD / "drivers" / "events", path, stdin=stdin).out.splitlines()
    return (tuple(map(int, clocks.split())),
            [tuple(field.strip() for field in line.split("\t")) for line in lines])


def details_of(samples, source):
    return [details for name, _, _, details in samples if name.startswith(source)]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_events(tmp_path, form):
    _, samples = read(Capture(CASE).write(tmp_path, **FORMS[form])[-1])
    assert samples.pop(9)[:2] == ("probe_app:begin", "101")
    assert samples == EXPECTED


@pytest.mark.parametrize("form", ["file", "text", "text-plugin"])
def test_a_timer_has_its_callback_by_address_or_by_name(tmp_path, form):
    _, kallsyms, _, _, path = Capture("0 app timer_expires tick timer=0xab").write(
        tmp_path, **FORMS[form])
    address = next(line.split()[0] for line in kallsyms.read_text().splitlines()
                   if line.endswith(" tick"))
    assert details_of(read(path)[1], "timer:") == [f"ab {'0 tick' if 'text' in form else address}"]


@pytest.mark.parametrize("form", ["file", "big-endian-pipe", "text-full"])
def test_the_wall_clock_is_tied_to_the_capture(tmp_path, form):
    wall_time = 1_798_196_643_243_530_000
    capture = Capture("0 sw idle R>app", monotonic=True, wall_time=wall_time)
    assert read(capture.write(tmp_path, **FORMS[form])[-1])[0] == (wall_time, START_NS)


@pytest.mark.parametrize("form", FORMS)
def test_only_the_start_and_the_failure_of_a_connection_count(tmp_path, form):
    case = " / ".join(f"{time} app connect {step} 10.0.200.3 5432"
                      for time, step in enumerate(["begins", "succeeds", "closes", "fails"]))
    assert details_of(read(Capture(case).write(tmp_path, **FORMS[form])[-1])[1], "sock:") == [
        "0a00c803:5432 begins", "", "", "0a00c803:5432 fails"]


def test_a_cgroup_in_text_is_no_part_of_the_sampled_frame(tmp_path):
    capture = Capture("thread app cgroup=/api / 0 app sample [work]", stacks=False)
    assert list(run("oncpu-fold", *capture.write(tmp_path, text=True)).folded()) == ["app;work"]


def test_a_path_that_ends_an_unknown_payload_is_no_cgroup():
    _, samples = read("-", b"app 7 [000] 1.000000: fs:open: flags 2 /etc/passwd\n")
    assert samples == [("fs:open", "7", "", "")]


def test_a_cgroup_without_a_record_goes_by_its_id(tmp_path):
    path = Capture("thread app cgroup=/api / 0 app sample").write(tmp_path)[-1]
    path.write_bytes(path.read_bytes().replace(b"/api", bytes(4)))
    assert read(path)[1] == [("cpu-clock", "101", "[cgroup 67]", "")]


# The expected values are what perf script 6.12 prints of these captures.
def test_real_cgroups_and_clocks():
    clocks, samples = read(incident("throttle-monotonic")[-1])
    assert clocks == (1798196643243530000, 19287901154)
    assert ("sched:sched_switch", "184", "/api",
            "api-health:184 [120] rcu_preempt:18 [120]") in samples
    assert {cgroup for _, _, cgroup, _ in samples} == {"/", "/api"}


@pytest.mark.parametrize("name, source, first", [
    ("softirq", "irq:softirq_entry", "1"),
    ("softirq", "irq:irq_handler_entry", "29 nvme2q1"),
    ("affinity", "sched:sched_migrate_task", "perf:226 [120] 0>1"),
    ("fcntl-lock", "filelock:",
     f"2 4075 type=1 flags=129 pid=349 owner=ffff8f1000243700 0-{END_OF_FILE} ret=0"),
])
def test_real_payloads(name, source, first):
    assert details_of(read(incident(name)[-1])[1], source)[0] == first
