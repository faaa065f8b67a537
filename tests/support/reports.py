"""Reading trace-report's JSON."""
from .tools import run


def report(*arguments):
    return run("trace-report", "--format=json", *arguments).json()


def name_of(culprit):
    return culprit and culprit["comm"]


def causes(*arguments):
    return [(d["kind"], name_of(d["culprit"])) for d in report(*arguments)["diagnoses"]]


def stalls(*arguments):
    return [(d["kind"], name_of(d["culprit"])) for d in report(*arguments)["diagnoses"]
            if d["is_stall"]]


def names(threads):
    return sorted(thread["comm"] for thread in threads)


def finding_ids(result):
    return [finding["id"] for finding in result["findings"]]
