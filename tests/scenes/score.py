#!/usr/bin/python3
"""Scores trace-report on a kit that `record` has recorded.

The kit has truths.tsv, with the columns scene, kind, culprit and story. `kind` is a diagnosis's,
or `none` for a healthy scene; a|b allows either. `culprit` is a regular expression for the name or
cgroup of the culprit or the origin, or `-` where nothing on the machine is to blame.
"""
import argparse
import csv
import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

BIN = Path(os.environ.get("OFFCPU_BUILD", Path(__file__).parents[2] / "build")) / "bin"


def blamed(diagnosis):
    return [each[key] for each in (diagnosis["culprit"], diagnosis["origin"]) if each
            for key in ("comm", "cgroup") if each[key]]


def judge(truth, report):
    kinds, first = truth["kind"].split("|"), next(iter(report["diagnoses"]), None)
    is_healthy = set(kinds) <= {"none", "dependency"}
    if report["outcome"] == "stall" and is_healthy:
        return "false alarm"
    if report["outcome"] == "no-stall" and "none" in kinds:
        return "right"
    if first and first["kind"] in kinds:
        is_named = truth["culprit"] == "-" or any(re.search(truth["culprit"], name)
                                                  for name in blamed(first))
        return "right" if is_named else "wrong culprit"
    if report["outcome"] == "no-stall":
        return "dependency missed" if is_healthy else "false all-clear"
    return "cannot tell" if report["outcome"] == "unknown" else "wrong kind"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=Path)
    parser.add_argument("recorded", type=Path)
    arguments = parser.parse_args()
    folder, tally = arguments.recorded, Counter()
    with (arguments.kit / "truths.tsv").open() as truths:
        for truth in csv.DictReader(truths, delimiter="\t", quoting=csv.QUOTE_NONE):
            report = json.loads(subprocess.run(
                [BIN / "trace-report", "-q", "--format=json", "--kallsyms", folder / "kallsyms",
                 "--symfs", folder / "symfs", folder / f"{truth['scene']}.data"],
                stdout=subprocess.PIPE, check=True).stdout)
            verdict = judge(truth, report)
            tally[verdict] += 1
            said = [f"{each['kind']} {' '.join(blamed(each))}" for each in report["diagnoses"][:1]]
            print(truth["scene"], verdict, f"{truth['kind']} {truth['culprit']}", report["outcome"],
                  *said, sep="\t")
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.most_common()))


main()
