"""Each goal compares our job with another, and returns what it found and whether that will do."""
from typing import Callable

from .measure import Job

MB = 10**6
Goal = Callable[[Job, Job], tuple[str, bool]]


def faster(times: float) -> Goal:
    return lambda ours, other: (f"{times:g}× as fast", other.seconds >= times * ours.seconds)


def time_within(times: float) -> Goal:
    return lambda ours, other: (
        f"at most {times:g}× the time ({ours.seconds / other.seconds:.1f}×)",
        ours.seconds <= times * other.seconds)


def memory_within(times: float) -> Goal:
    return lambda ours, other: (
        f"at most {times:g}× the memory ({ours.peak_bytes / other.peak_bytes:.2f}×)",
        ours.peak_bytes <= times * other.peak_bytes)


def memory_under(megabytes: int) -> Goal:
    return lambda ours, _: (f"under {megabytes} MB", ours.peak_bytes < megabytes * MB)


def extra_per_interval(limit: int, intervals: int) -> Goal:
    def check(ours: Job, other: Job) -> tuple[str, bool]:
        extra = (ours.peak_bytes - other.peak_bytes) / intervals
        return f"at most {limit} B more per interval ({extra:.0f})", extra <= limit
    return check
