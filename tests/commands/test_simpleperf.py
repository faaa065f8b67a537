"""Captures from Android's simpleperf."""
import pytest
from support import simpleperf as sp
from support.tools import run

WAIT = "com.shop;main;shop.Main.run;shop.Cart.total_[j];shop::wait;[unsplit]"
TEXT = 0xffffffc008000000


def info(data):
    return run("trace-info", "--format", "json", stdin=data).json()


def cpu_stacks(records, files=(), **keys):
    data = sp.capture([sp.comm("app"), *records], files, **keys)
    return set(run("oncpu-fold", stdin=data).folded())


@pytest.mark.parametrize("is_protobuf", [True, False])
def test_a_wait_has_its_stack_named_from_the_capture_alone(is_protobuf):
    """The Java frames are at the first byte of their methods: callers are not stepped back from."""
    assert run("offcpu-fold", stdin=sp.one_wait(is_protobuf=is_protobuf)).folded() == {WAIT: 500}


def test_events_have_names_and_old_mappings_add_nothing_to_the_duration():
    described = info(sp.one_wait())
    assert [(e["name"], e["samples"]) for e in described["events"]] == [
        ("cpu-clock", 2), ("sched:sched_switch", 1)]
    assert (described["start_ns"], described["duration_ns"]) == (sp.START_NS, 650_000)
    assert "unknown-tracepoints" not in {finding["id"] for finding in described["findings"]}


def test_an_old_file_has_no_offset_and_counts_from_its_mapping():
    records = [sp.mapping("/t", 0x5000, 0x1000, offset=0x3000), sp.sample(1, [0x5010])]
    files = [("/t", sp.ELF, 0x400000, None, [(0x400010, 4, "work")])]
    assert cpu_stacks(records, files, is_protobuf=False) == {"app;work"}


@pytest.mark.parametrize("filler", [0, 5000], ids=["one-record", "in-parts"])
def test_the_kernels_symbols_come_in_a_record(filler):
    text = "".join(f"{TEXT + 16 * n:x} T other_{n}\n" for n in range(filler))
    text += f"{TEXT + 0x100000:x} T vfs_read\n"
    stacks = cpu_stacks([sp.kallsyms(text), sp.sample(1, [], [TEXT + 0x100008])])
    assert stacks == {"app;vfs_read_[k]"}


def test_kernel_and_module_symbols_come_in_the_list_of_files():
    module = TEXT + 0x2000000
    records = [sp.mapping("/vendor/wlan.ko", module, 0x1000, misc=1),
               sp.sample(1, [], [module + 0x110, TEXT + 8])]
    files = [("[kernel.kallsyms]", sp.KERNEL, 0, 0, [(TEXT, 16, "net_rx")]),
             ("/vendor/wlan.ko", sp.MODULE, 0x40, 0x100, [(0x50, 8, "wlan_poll")])]
    assert cpu_stacks(records, files) == {"app;net_rx_[k];wlan_poll_[k]"}


def test_an_event_id_may_be_announced_later():
    late = [sp.event_ids(0, 77), sp.sample(10, [0x7000_1100], event_id=77)]
    assert run("oncpu-fold", stdin=sp.one_wait(late)).folded() == {"com.shop;main": 3}


def test_without_switch_records_a_wait_is_an_upper_bound():
    records = [sp.comm("app"), sp.sample(0, [1], event_id=sp.SWITCH), sp.sample(400, [1])]
    row, = run("thread-states", "--format", "tsv", stdin=sp.capture(records, switches=False)).tsv()
    assert row["uncertain_ns"] == "400000"


@pytest.mark.parametrize("options, scope", [
    (["--duration", "1", "-a"], "system"), (["--app", "com.shop"], "tasks")])
def test_scope(options, scope):
    assert info(sp.one_wait(options=options))["scope"] == scope


def test_advice_is_in_simpleperfs_terms():
    options = ["--app", "a;b", "--in-app", "--out-fd", "3", "--duration", "2"]
    data = sp.capture([sp.comm("app"), sp.sample(1, [1])], options=options, switches=False)
    data = data.replace(b"sched:sched_switch", b"kmem:kmalloc_other")
    assert run("offcpu-fold", stdin=data, status=1).err.endswith(
        "simpleperf record --app 'a;b' -e cpu-clock --trace-offcpu -g --duration 2\n")
    assert ("fix: simpleperf record -a -e cpu-clock -e sched:sched_switch -e sched:sched_wakeup "
            in run("thread-states", stdin=sp.one_wait()).err)


def test_a_damaged_list_of_files_keeps_those_before_it():
    data = sp.one_wait()
    at = data.index(b"\n\x0d/app/base.apk")
    result = run("offcpu-fold", stdin=data[:at] + b"\x07" + data[at + 1:])
    assert "[truncated]" in result.err and "shop::wait" in result.out
