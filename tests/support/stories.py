"""Longer scheduler cases, written in milliseconds and in any order."""
from .synth import Capture

MS = 1_000_000
SYSCALL = "entry_SYSCALL_64_after_hwframe_[k]"
SLEEP = f"{SYSCALL};do_nanosleep_[k]"
RECEIVE = f"{SYSCALL};unix_stream_read_generic_[k]"
POLL = f"{SYSCALL};do_epoll_wait_[k]"
DISK = f"{SYSCALL};io_schedule_[k]"
FUTEX = f"pthread_mutex_lock;{SYSCALL};futex_wait_[k]"
UNLOCK = f"pthread_mutex_unlock;{SYSCALL};futex_wake_[k]"
SEND = f"{SYSCALL};unix_stream_sendmsg_[k]"
TIMER = "asm_sysvec_apic_timer_interrupt_[k];hrtimer_wakeup_[k]"


class Story:
    def __init__(self, *threads):
        self.threads, self.statements = [f"thread {thread}" for thread in threads], []

    def at(self, ms, *statements):
        self.statements += [(round(ms * 1000, 3), statement) for statement in statements]
        return self

    def sleep(self, thread, start, end, stack, cpu=0, state="S", waker=None, by=TIMER,
              registers=""):
        """The thread leaves its CPU idle, and has it back as soon as it is woken."""
        self.at(start, f"cpu{cpu} sw {thread} {state}>idle {registers} [{stack}]")
        context = f"{waker} " if waker else f"cpu{cpu} idle "
        return self.at(end, f"{context}wakes {thread} target={cpu}"
                       f"{'' if waker else ', hard irq'} [{by}]", f"cpu{cpu} sw idle R>{thread}")

    def capture(self, **options):
        ordered = sorted(self.statements, key=lambda statement: statement[0])
        lines = self.threads + [f"{us} {text}" for us, text in ordered]
        return Capture("\n".join(lines), **options)

    def write(self, folder, form=None, **options):
        return self.capture(**options).write(folder, **(form or {}))
