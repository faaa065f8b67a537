"""The ways in which one recording can be stored."""
from dataclasses import dataclass

PLAIN_COLUMNS = "comm,tid,cpu,time,period,event,trace,ip,sym,symoff,dso"


@dataclass(frozen=True)
class Form:
    pipe: bool = False
    big_endian: bool = False
    bits: int = 64
    compressed: int = 0  # the record type, 81 or 83
    directory: bool = False  # --threads
    round_size: int = 0  # records per round, CPU by CPU; 0 writes them all in time order
    attr_size: int = 128
    identifier: bool = True  # else samples have a plain ID
    extra_fields: bool = False  # every sample field that nothing reads
    states: str = "modern"  # or "raw", "index", "shifted": see tracepoints.ENCODINGS
    raw_offcpu: bool = False  # off-CPU samples come singly, with their data in a payload
    killed: bool = False  # no data size and no feature sections

    text: bool = False  # perf script's, which alone the remaining fields affect
    columns: str = PLAIN_COLUMNS  # as for -F, which also has pid and uregs
    nanoseconds: bool = True
    plugin: bool = False  # scheduler payloads as "comm:pid [prio]"
    header: bool = False
    task_events: bool = False


FORMS = {
    "file": {},
    "pipe": {"pipe": True},
    "big-endian": {"big_endian": True},
    "big-endian-pipe": {"big_endian": True, "pipe": True},
    "32-bit": {"bits": 32},
    "32-bit-big-endian": {"bits": 32, "big_endian": True},
    "compressed": {"compressed": 81, "round_size": 40},
    "compressed2": {"compressed": 83, "round_size": 40},
    "compressed-pipe": {"compressed": 81, "pipe": True},
    "directory": {"directory": True},
    "compressed-directory": {"directory": True, "compressed": 81},
    "rounds": {"round_size": 16},
    "one-round": {"round_size": 10**9},
    "old-attr": {"attr_size": 96, "identifier": False},
    "future-attr": {"attr_size": 160},
    "extra-fields": {"extra_fields": True},
    "raw-states": {"states": "raw"},
    "index-states": {"states": "index"},
    "shifted-states": {"states": "shifted"},
    "text": {"text": True},
    "text-plugin": {"text": True, "plugin": True},
    "text-full": {"text": True, "header": True, "task_events": True,
                  "columns": PLAIN_COLUMNS + ",pid,uregs"},
}
