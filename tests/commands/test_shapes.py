"""The benchmark's shapes, at sizes where their right answers are a matter of arithmetic."""
import re

import pytest
from bench import shapes
from bench.machine import Machine
from support.tools import run, weight_under


def written(writer, folder):
    folder /= "shape"
    writer.write(folder)
    return ["--kallsyms", folder / "kallsyms", "--symfs", folder / "symfs", folder / "perf.data"]


def test_each_wait_is_named_after_the_mapping_of_its_time(tmp_path):
    folded = run("offcpu-fold", "--weight=count", *written(shapes.mmaps(500), tmp_path)).folded()
    assert [weight_under(folded, f"[lib{number}.so]") for number in range(100)] == [5] * 100


def test_children_keep_their_parents_names_after_mapping_more(tmp_path):
    folded = run("offcpu-fold", "--weight=count", *written(shapes.forkmaps(300), tmp_path)).folded()
    assert weight_under(folded, "fn0", "do_nanosleep_[k]") == 300


def test_text_counts_the_locks_that_it_does_not_examine(tmp_path):
    arguments = written(shapes.stacks(3600), tmp_path)
    every, usual = (run("lock-report", "-n", limit, *arguments).out for limit in (0, 1))
    count = len(run("lock-report", "--format=json", *arguments).json()["locks"])
    assert count > 1100
    assert usual.splitlines()[:3] == every.splitlines()[:3]
    assert usual.startswith(f"{count:,} contended locks")
    assert re.search(f"^{count - 1:,} more locks", usual, re.M)


def test_a_window_of_a_large_capture_keeps_all_of_its_own_time(tmp_path):
    machine = Machine(cpus=4, threads=600, cgroups=15, limited=2)
    arguments = ["--time=+7.5,+8", "--format=json", *written(machine.run(520_000), tmp_path)]
    streamed = {row["cgroup"]: row["throttled_ns"]
                for row in run("thread-states", "--by=cgroup", *arguments).json()
                if row["throttled_ns"]}
    kept = {each["culprit"]["cgroup"]: each["delay_ns"]
            for each in run("trace-report", *arguments).json()["diagnoses"]
            if each["kind"] == "throttled"}
    assert set(streamed) == {cgroup.path for cgroup in machine.cgroups if cgroup.is_limited}
    assert kept == pytest.approx(streamed, rel=.02)
