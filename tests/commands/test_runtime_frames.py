"""Each runtime's files, JIT names and threads. Text names every frame's file."""
import pytest

from support.tools import run

LIBC, APP, JIT = "/lib/libc.so.6", "/opt/app", "/tmp/perf-7.map"


def script(frames, comm="w", waker=(("futex_wake", "[kernel.kallsyms]"),)):
    """w sleeps for 0.2 s under `frames`, root first, after a nap; h wakes it."""
    def event(name, tid, time, text, stack=()):
        lines = "".join(f"\t{'ffffffff81' * (file[0] == '[')}{100000 + i} {function} ({file})\n"
                        for i, (function, file) in enumerate(reversed(stack)))
        return f"{name} {tid and 7}/{tid} [00{tid % 2}] {time:.6f}: sched:{text}\n{lines}\n"

    def switch(name, tid, state, next_name, next_tid):
        return (f"sched_switch: prev_comm={name} prev_pid={tid} prev_prio=120 prev_state={state} "
                f"==> next_comm={next_name} next_pid={next_tid} next_prio=120")

    def sleep(start, end, stack):
        waking = f"sched_waking: comm={comm} pid=8 prio=120 target_cpu=000"
        return (event(comm, 8, start, switch(comm, 8, "S", "swapper/0", 0), stack) +
                event("h", 7, end, waking, waker) +
                event("swapper", 0, end, switch("swapper/0", 0, "R", comm, 8)))

    return (sleep(1, 1.01, [("do_nanosleep", "[kernel.kallsyms]")]) +
            sleep(1.02, 1.22, [*frames, ("futex_wait", "[kernel.kallsyms]")]))


def entry(frames, **options):
    report = run("lock-report", "--format", "json", stdin=script(frames, **options)).json()
    (only,) = report["locks"] + report["signals"]
    return only


@pytest.mark.parametrize("frames", [
    [("f", f"/opt/{name}") for name in """libc.so.6 libc-2.31.so libpthread.so.0
        ld-linux-x86-64.so.2 vdso
        ld-2.31.so ld-musl-x86_64.so.1 libc.musl-x86_64.so.1 libc.so libstdc++.so.6 libc++.so.1
        libgcc_s.so.1 libjvm.so libjli.so libjava.so libnio.so python3.13 libpython3.13.so.1.0
        libstd-1a.so libnode.so.108 libuv.so.1""".split()],
    [(name, JIT) for name in (
        "Interpreter", "StubRoutines (1)", "call_stub", "itable stub", "SafepointBlob",
        "_complete_monitor_locking_Java", "void java.lang.Thread.run()", "py::f:<frozen os>",
        "py::get:/usr/lib/python3.13/queue.py", "py::get:/usr/lib64/python3.13/queue.py",
        "JS:~emit node:events:467")],
    [("sqlite3_step", "/usr/lib/libsqlite3.so.0"), ("f", "/lib/libz.so"), ("f", "/lib64/libz.so")],
], ids=["files", "JIT names", "system libraries"])
def test_a_site_is_the_programs_own_code(frames):
    assert entry([("serve", "/opt/libown.so"), *frames])["victims"][0]["site"] == ["serve"]


@pytest.mark.parametrize("inner, site", [([], "[app]"), ([("sem_wait", LIBC)], "sem_wait")])
def test_the_start_of_a_stripped_program_is_not_its_site(inner, site):
    frames = [("__libc_start_main", LIBC), ("__libc_start_call_main", LIBC), ("[unknown]", APP)]
    assert entry(frames + inner)["victims"][0]["site"] == [site]


def test_a_library_is_better_than_a_runtime():
    frames = [("sqlite3_step", "/usr/lib/libsqlite3.so.0"), ("f", "/usr/bin/python3")]
    assert entry(frames)["victims"][0]["site"] == ["sqlite3_step"]


@pytest.mark.parametrize("caller, kind", [
    ("py::handle:/srv/app.py", "mutex"), ("py::wait:/usr/lib/python3.13/other.py", "semaphore")])
def test_a_python_lock_that_the_program_itself_takes_is_a_mutex(caller, kind):
    frames = [("py::main:/srv/app.py", JIT), (caller, JIT),
              ("lock_PyThread_acquire_lock", "/bin/python3"), ("sem_wait", LIBC)]
    assert entry(frames)["kind"] == kind


@pytest.mark.parametrize("waker, kind", [
    (("[unknown]", LIBC), "mutex"), (("pthread_cond_signal", LIBC), "condvar"),
    (("__private_cond_signal", APP), "condvar"), (("Unsafe_Unpark", "/lib/libjvm.so"), "park")])
def test_where_the_sleeper_has_no_names_the_waker_tells(waker, kind):
    assert entry([("[unknown]", LIBC)], waker=[waker])["kind"] == kind


@pytest.mark.parametrize("comm, may_be_lock", [("pool-1-thread-1", True), *(
    (comm, False) for comm in (
        "VM Thread", "GC Thread#0", "G1 Conc#0", "C1 CompilerThre", "C2 CompilerThre", "Finalizer",
        "Reference Handl", "Signal Dispatch", "Service Thread", "Monitor Deflati",
        "Notification Th", "Common-Cleaner", "Sweeper thread"))])
def test_hotspots_own_threads_wait_for_no_lock_of_the_programs(comm, may_be_lock):
    frames = [("Unsafe_Park", "/lib/libjvm.so"), ("pthread_cond_wait", LIBC)]
    assert entry(frames, comm=comm)["may_be_lock"] == may_be_lock


@pytest.mark.parametrize("frame, hint", [
    (("Unsafe_Park", "/lib/libjvm.so"), "PreserveFramePointer"),
    (("PyThread_acquire_lock_timed", "/bin/python3"), "-X perf"),
    (("v8::internal::FutexEmulation::Wait", "/bin/node"), "--perf-basic-prof")])
def test_an_unexplained_wait_says_how_to_see_its_callers(frame, hint):
    assert hint in run("lock-report", stdin=script([frame, ("sem_wait", LIBC)])).err
