"""What `perf script --show-switch-events --show-lost-events` prints, with any -F +cgroup."""
from . import tracepoints
from .model import RECORDS, REGISTERS, START_NS, Event, is_kernel
from .records import FAKE_TIME, NOBODY
from .symbols import CALL_OFFSET
from .tracepoints import FILE_LOCK_EVENTS, TRACEPOINTS, full_name

WAKE = "comm={comm} pid={pid} prio={prio} target_cpu={target_cpu:03}"
SOFTIRQ = "vec={vec} [action={action}]"
PAYLOADS = {
    "sched_switch": "prev_comm={prev_comm} prev_pid={prev_pid} prev_prio={prev_prio} "
    "prev_state={prev_state} ==> next_comm={next_comm} next_pid={next_pid} "
    "next_prio={next_prio}",
    "sched_waking": WAKE,
    "sched_wakeup": WAKE,
    "sched_wakeup_new": WAKE,
    "sched_process_exec": "filename={filename} pid={pid} old_pid={old_pid}",
    "sys_enter_futex": "uaddr: 0x{uaddr:08x}, op: 0x{op:08x}, val: 0x{val:08x}, "
    "utime: 0x{utime:08x}, uaddr2: 0x{uaddr2:08x}, val3: 0x{val3:08x}",
    "sys_exit_futex": "{unsigned_ret:#x}",
    "sys_enter": "NR {id} (" + ", ".join(f"{{args[{n}]:x}}" for n in range(6)) + ")",
    "sys_exit": "NR {id} = {ret}",
    "contention_begin": "{lock_addr:#x} (flags={lock_flags})",
    "contention_end": "{lock_addr:#x} (ret=0)",
    "block_rq_issue": "{device} {rwbs} {bytes} () {sector} + {nr_sector} [{comm}]",
    "block_rq_complete": "{device} {rwbs} () {sector} + {nr_sector} [0]",
    "hrtimer_start": "hrtimer={hrtimer:#x} function={function_name} expires={expires} "
    "softexpires={softexpires} mode=0x0",
    "hrtimer_expire_entry": "hrtimer={hrtimer:#x} function={function_name} now={now}",
    "softirq_entry": SOFTIRQ,
    "softirq_exit": SOFTIRQ,
    "irq_handler_entry": "irq={irq} name={name}",
    "irq_handler_exit": "irq={irq} ret=handled",
    "sched_migrate_task": "comm={comm} pid={pid} prio={prio} orig_cpu={orig_cpu} "
    "dest_cpu={dest_cpu}",
    **dict.fromkeys(FILE_LOCK_EVENTS, "fl=0xffff888000001000 dev={file_device} ino={i_ino:#x} "
                    "fl_blocker=(nil) fl_owner={owner:#x} fl_pid={pid} fl_flags={file_flags} "
                    "fl_type={file_type} fl_start={fl_start} fl_end={fl_end} ret={ret}"),
    "inet_sock_set_state": "family=AF_INET protocol=IPPROTO_TCP sport=0 dport={dport} "
    "saddr=127.0.0.1 daddr={address} saddrv6=:: daddrv6=:: oldstate={states[0]} "
    "newstate={states[1]}",
    "begin": "(401000)",
    "end": "(401000)",
}
PLUGIN_WAKE = "{comm}:{pid} [{prio}] CPU:{target_cpu:03}"
PLUGIN_PAYLOADS = {
    **PAYLOADS,
    "sched_switch": "{prev_comm}:{prev_pid} [{prev_prio}] {plugin_state} ==> "
    "{next_comm}:{next_pid} [{next_prio}]",
    "sched_wakeup": PLUGIN_WAKE,
    "sched_wakeup_new": PLUGIN_WAKE,
    "hrtimer_expire_entry": "hrtimer={hrtimer:#x} now={now} function={function_name}/0x0",
}
# The plugin has a table of its own, which is that of old kernels.
PLUGIN_STATES = {"R+": "R", "X": "Z", "Z": "X", "P": "x", "I": "W"}
LOCK_FLAGS = ("SPIN", "READ", "WRITE", "RT", "PERCPU", "MUTEX")
FILE_LOCK_FLAGS = ("POSIX FLOCK DELEG ACCESS EXISTS LEASE CLOSE SLEEP DOWNGRADE_PENDING "
                   "UNLOCK_PENDING OFDLCK").split()
TCP_STATES = {1: "TCP_ESTABLISHED", 2: "TCP_SYN_SENT", 7: "TCP_CLOSE"}
SOFTIRQS = "HI TIMER NET_TX NET_RX BLOCK IRQ_POLL TASKLET SCHED HRTIMER RCU".split()


def write(path, recording, symbols, form):
    printer = Printer(recording, symbols, form)
    header = printer.header() if form.header else ""
    header += printer.listing() if form.task_events else ""
    totals_last = sorted(recording.events, key=printer.is_total)
    path.write_text(header + "".join(map(printer.event, totals_last)))


class Printer:
    def __init__(self, recording, symbols, form):
        self.recording, self.symbols, self.form = recording, symbols, form
        self.columns = set(form.columns.split(","))
        self.name_width = max((len(full_name(name)) for name in recording.sources), default=0)

    def is_total(self, event):
        return event.kind == "offcpu-time" and not self.form.raw_offcpu

    def header(self):
        recording = self.recording
        clock = ", use_clockid = 1, clockid = 1" * recording.monotonic
        frequency = f", freq = 1{clock}" if recording.frequency else clock
        lines = [
            "========", "hostname : synth",
            f"os release : {tracepoints.ENCODINGS[self.form.states].release}",
            "perf version : 6.1.0", f"arch : {recording.arch}",
            f"nrcpus online : {recording.cpu_count}", f"nrcpus avail : {recording.cpu_count}",
            f"cmdline : {' '.join(recording.command_line)} ",
            *(f"event : name = {full_name(name)}, , type = {2 if name in TRACEPOINTS else 1}, "
              f"size = 128, {{ sample_period, sample_freq }} = {recording.frequency or 1}, "
              f"sample_type = IP|TID|TIME{'|CALLCHAIN' * recording.stacks}|CPU|PERIOD{frequency}"
              for name in recording.sources),
            *[f"reference time: 2026-01-01 00:00:00.000000 = {recording.wall_time // 10**9}."
              f"{recording.wall_time % 10**9 // 1000:06} (TOD) = {START_NS // 10**9}.000000000 "
              "(monotonic)"] * bool(recording.wall_time),
            "========"]
        return "".join(f"# {line}\n" for line in lines) + "#\n"

    def listing(self):
        """What existed before the recording."""
        lead = self.lead(Event("comm", 0, 0, NOBODY))
        return "".join(
            f"{lead}PERF_RECORD_FORK({task.pid}:{task.tid}):({task.parent}:{task.parent})\n"
            f"{lead}PERF_RECORD_COMM: {task.comm}:{task.pid}/{task.tid}\n"
            for task in self.recording.existing)

    def lead(self, event):
        task, columns, time = event.task, self.columns, event.time
        if self.is_total(event):
            time += FAKE_TIME - self.recording.events[0].time
        comm = task.comm if task.tid else "swapper"
        fraction = f"{time % 10**9:09}"[:9 if self.form.nanoseconds else 6]
        return "".join(text for wanted, text in (
            ("comm" in columns, f"{comm} " if self.recording.stacks else f"{comm:>16} "),
            ({"pid", "tid"} <= columns, f"{task.pid:5}/{task.tid:<5} "),
            (columns & {"pid", "tid"} == {"pid"}, f"{task.pid:5} "),
            (columns & {"pid", "tid"} == {"tid"}, f"{task.tid:5} "),
            ("cpu" in columns, f"[{event.cpu:03}] "),
            ("time" in columns, f"{time // 10**9:5}.{fraction}: ")) if wanted)

    def payload(self, event):
        fields = event.fields
        values = {name: self.symbols.resolve(item) for name, item in fields.items()}
        state, device = fields.get("prev_state"), fields.get("dev", 0)
        return (PLUGIN_PAYLOADS if self.form.plugin else PAYLOADS)[event.kind].format(
            **values, id=tracepoints.defaults(self.recording.arch, self.form.bits)["id"],
            plugin_state=PLUGIN_STATES.get(state, state),
            unsigned_ret=fields.get("ret", 0) % 2**64,
            device=f"{device >> 20},{device & 0xfffff}",
            function_name="function" in fields and fields["function"].name,
            address=".".join(map(str, fields.get("daddr", ()))),
            states=[TCP_STATES[fields.get(key, 1)] for key in ("oldstate", "newstate")],
            action=SOFTIRQS[fields.get("vec", 0)],
            file_device="{:#x}:{:#x}".format(*divmod(fields.get("s_dev", 0), 1 << 20)),
            file_type=("F_RDLCK", "F_WRLCK", "F_UNLCK")[fields.get("type", 0)],
            file_flags="|".join(f"FL_{name}" for bit, name in enumerate(FILE_LOCK_FLAGS)
                                if fields.get("flags", 0) >> bit & 1),
            lock_flags="|".join(name for bit, name in enumerate(LOCK_FLAGS)
                                if fields.get("flags", 0) >> bit & 1))

    def frame(self, frame):
        name = frame.removesuffix("_[k]")
        module = "[kernel.kallsyms]" if is_kernel(frame) else self.recording.program
        if name.startswith("0x"):
            name = module = "[unknown]"
        elif "symoff" in self.columns:
            name += f"+{CALL_OFFSET:#x}"
        return (f"{self.symbols.frame_address(frame):16x}" + f" {name}" * ("sym" in self.columns)
                + f" ({module})" * ("dso" in self.columns))

    def registers(self, event):
        if "uregs" not in self.columns or not self.recording.registers or event.task.kernel:
            return ""
        return " ABI:2 " + "".join(
            f"{name if name[0] == 'x' else name.upper():>5}:"
            f"{self.symbols.resolve(event.registers.get(name, 0)):#x} "
            for name in sorted(self.recording.registers, key=REGISTERS.get))

    def sample(self, event):
        line, is_tracepoint = self.lead(event), event.kind in TRACEPOINTS
        if "period" in self.columns and not is_tracepoint:
            line += f"{event.period:10} "
        if "event" in self.columns:
            line += f"{full_name(event.kind):>{self.name_width}}: "
        if "trace" in self.columns and is_tracepoint:
            line += self.payload(event)
        if self.recording.cgroups:
            line += " " + event.task.cgroup
        if "ip" in self.columns and self.recording.stacks:
            line += "\n" + "".join(f"\t{self.frame(frame)}\n" for frame in reversed(event.stack))
        elif "ip" in self.columns and event.stack and not is_tracepoint:
            line += " " + self.frame(event.stack[-1])
        return line + self.registers(event) + "\n"

    def record(self, event):
        task, fields = event.task, event.fields
        if event.kind == "lost":
            return f"LOST lost {fields['count']}"
        if event.kind in ("switch_in", "switch_out"):
            is_out, other = event.kind == "switch_out", fields["other"]
            way = "OUT" + " preempt" * (fields["state"][0] == "R") if is_out else "IN"
            if self.recording.traced:
                return f"SWITCH {way:11}"
            return (f"SWITCH_CPU_WIDE {way:11}  {'next' if is_out else 'prev'} pid/tid: "
                    f"{other.pid:5}/{other.tid:<5}")
        if not self.form.task_events or event.kind == "deferred":
            return None
        if event.kind == "comm":
            return f"COMM{' exec' * fields['exec']}: {task.comm}:{task.pid}/{task.tid}"
        if event.kind == "fork":
            return f"FORK({fields['child'].pid}:{fields['child'].tid}):({task.pid}:{task.tid})"
        return f"EXIT({task.pid}:{task.tid}):(1:1)"

    def event(self, event):
        if event.kind not in RECORDS:
            return self.sample(event)
        record = self.record(event)
        return f"{self.lead(event)}PERF_RECORD_{record}\n" if record else ""
