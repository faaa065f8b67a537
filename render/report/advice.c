/* How each cause is known, and what usually cures it. */
#include "../blame/phrases.h"
#include "base/text.h"
#include "render/cpu_phrases.h"
#include "render/report.h"

#define SHORTER_HOLD "move the holder's slow work out of the lock, or split the lock"
#define FIND_HOLDER "find the holder while it lasts: trace-record's snapshot, lslocks or a debugger"
#define SMALLER_HEAP                                                                               \
	"allocate less, give the heap more room, or choose a collector with shorter pauses"
#define EVEN_SHARES "share the work out more evenly, or in smaller pieces"
#define FASTER_DISK "read or write less, cache the reads, or use a faster disk"
#define MORE_MEMORY "raise the memory limit (memory.high, memory.max), add memory, or allocate less"
#define FASTER_READER "make the reader keep up, or let the writer buffer or drop what does not fit"
#define FASTER_CODE "make that code faster, or stop waiting for it"
#define FIND_SERVER                                                                                \
	"find the server that does not answer; until then, shorten the timeout or stop calling it"

static const struct advice {
	const char *evidence, *cure;
} advice_for[WAIT_RULE_COUNT] = {
	[WAIT_RUNNABLE] =
		{"who had the CPU that the threads were queued on, and whether another one idled",
                 NULL},
	[WAIT_INVERTED] = {"the priorities of the waiter, the holder and the thread that had the "
                           "holder's CPU",
                           "give the lock priority inheritance (PTHREAD_PRIO_INHERIT), or raise "
                           "the holder's priority"},
	[WAIT_INTERRUPTED] = {"the entries and exits of handlers while the threads ran",
                              INTERRUPT_CURE},
	[WAIT_LOCK] = {"the holder is the thread whose release ended each wait", SHORTER_HOLD},
	[WAIT_UNHELD_LOCK] = {"no release in the capture shows who had the lock meanwhile",
                              SHORTER_HOLD},
	[WAIT_HELD_UP] =
		{"the server stopped within a request until that thread woke it, as behind a lock",
                 SHORTER_HOLD},
	[WAIT_SPIN] =
		{"CPU samples in a spin lock; its holder is taken to be the thread of that process "
                 "that was preempted meanwhile and did not spin",
                 "use a lock that sleeps, such as a mutex, or keep the holder from being "
                 "preempted"},
	[WAIT_DEADLOCK] =
		{"waits for several locks of one process never ended",
                 "take the locks in one order everywhere, and release them on every path"},
	[WAIT_STUCK] = {"the wait lasted to the end, and far longer than any other for that lock",
                        FIND_HOLDER},
	[WAIT_STUCK_SESSION] =
		{"the session's stack, or its title in the snapshot; only titles show a holder",
                 "end the transaction in front, which pg_blocking_pids() names, and "
                 "set idle_in_transaction_session_timeout"},
	[WAIT_STUCK_SEMAPHORE] =
		{"the wait lasted to the end, and the snapshot found who took the semaphore last",
                 "end or restart the holder, and make it release the semaphore on every path"},
	[WAIT_STOPPED] = {"the thread left its CPU in a stopped state",
                          "continue it (kill -CONT), and find what stopped it: a debugger, a "
                          "signal, a paused container"},
	[WAIT_HUNG_PEER] =
		{"the snapshot found that process at the other end, and stopped or deadlocked",
                 "continue it (kill -CONT, or thaw its cgroup), read its output if it waits to "
                 "write, or restart it"},
	[WAIT_NO_READER] = {"the snapshot found the data unread, and that process at the other end",
                            "make the reader read, or end it"},
	[WAIT_IN_KERNEL] = {"it never ran, and the snapshot found it in a wait that only a device "
                            "or a server can end",
                            "check that device, mount or server, and the kernel's log (dmesg)"},
	[WAIT_NO_RETURN] = {"each worker that was given a request went to sleep without answering, "
                            "and never woke; "
                            "in Java, threads that only wake once a second are retrying a monitor",
                            "dump the threads while it lasts (jcmd PID Thread.print, py-spy dump, "
                            "gdb), and see what they wait for"},
	[WAIT_PAUSE] = {"the threads waited while their runtime stopped them all, as it does to "
                        "collect garbage",
                        "see what stops the threads (in a JVM, -Xlog:safepoint,gc); for "
                        "collections, " SMALLER_HEAP},
	[WAIT_COLLECTING] =
		{"the collector's functions or threads ran while the program stood still",
                 SMALLER_HEAP},
	[WAIT_DISK] = {"the kernel stacks of the waits",
                       FASTER_DISK "; first rule out a neighbour and the cgroup's io.max"},
	[WAIT_SYNC] = {"the waits are in fsync or a call like it",
                       "sync less often, or from another thread, or use a disk that syncs faster"},
	[WAIT_OWN_IO] = {"the disk was busy with this program's own requests", FASTER_DISK},
	[WAIT_DISK_HOG] = {"it waits for its own requests, which fill the disk", FASTER_DISK},
	[WAIT_NEIGHBOUR_IO] =
		{"most requests that the disk served meanwhile were that program's",
                 "slow that program down (io.max, ionice), or move it to another disk or time"},
	[WAIT_IO_LIMIT] =
		{"the requests were held back before they reached the disk, which had time for "
                 "them",
                 "raise or remove the cgroup's I/O limit (io.max, io.latency, io.weight)"},
	[WAIT_DIRTY_LIMIT] = {"the kernel made the writers sleep in balance_dirty_pages, and the "
                              "biggest one the longest",
                              "slow the big writer down or let it write directly (O_DIRECT), or "
                              "raise vm.dirty_bytes"},
	[WAIT_NETWORK_FILES] =
		{"the waits are in a network file system's client",
                 "check the file server and the network to it (nfsstat, the mount's statistics)"},
	[WAIT_MEMORY] = {"the kernel stacks of the waits are in reclaim, compaction, swap or a "
                         "memory limit",
                         MORE_MEMORY},
	[WAIT_REFAULT] =
		{"it reads pages from disk while its cgroup's memory limit makes it drop others",
                 "raise the memory limit (memory.max, memory.high) until the files that it uses "
                 "fit"},
	[WAIT_QUEUE] =
		{"while each request waited, the server was still answering earlier ones",
                 "add workers or connections, or take the slow work out of the server's loop"},
	[WAIT_UNSEEN_QUEUE] =
		{"no worker was free, or one turn of the loop lasted for several requests' time; "
                 "the clients were not recorded, so this is the server's time and not theirs",
                 NULL},
	[WAIT_PERMIT] =
		{"each thread got its turn only when another of its kind had finished",
                 "raise the number of permits or connections, or hold each one for less time"},
	[WAIT_BACKPRESSURE] = {"the writer could go on only when the reader made room",
                               FASTER_READER},
	[WAIT_ROOM] = {"the writer could go on only when the reader made room", FASTER_READER},
	[WAIT_SERIAL] =
		{"it was the only job running while a CPU idled; at other times several ran",
                 "make that step faster, split it, or start it earlier beside the others"},
	[WAIT_BARRIER] = {"the others went on when it arrived, and a CPU idled or polled meanwhile",
                          EVEN_SHARES},
	[WAIT_ROUND] = {"the other workers were done, and got more work only when it had finished",
                        EVEN_SHARES},
	[WAIT_TIMED_OUT] = {"the waits were for an answer, and their own timer ended them",
                            FIND_SERVER},
	[WAIT_GAVE_UP] = {"the server answered only when a timer of its own ran out", FIND_SERVER},
	[WAIT_BACKOFF] = {"the sleeps grow longer each time, with next to no work between them",
                          "find why the attempts fail: a dead server, or a lock that is polled"},
	[WAIT_RETRY] = {"each connection was refused or got no answer, and a sleep followed it",
                        "start the server at that address, or correct the address or the firewall"},
	[WAIT_UNREACHABLE] = {"a request led to each attempt, which was given up without an answer",
                              "take that address out of the pool, or find what drops its packets; "
                              "until then, shorten the timeout for connecting"},
	[WAIT_GPU] = {"the kernel stacks of the waits are at a fence",
                      "profile the work on the GPU, or do other work meanwhile"},
	[WAIT_REMOTE] = {"the chain of wakeups ends at a packet whose sender was not recorded",
                         "record the machine, or the process, that sends the answer"},
};

static const char *evidence_of(const struct cause *cause)
{
	static const char *const throttling[THROTTLE_EVIDENCE_COUNT] = {
		[THROTTLE_IDLE_CPU] = "the CPU idled although the threads were queued on it",
		[THROTTLE_PERIOD_TIMER] = "the waits end when the kernel refills the quota",
		[THROTTLE_KERNEL_STACK] =
			"the threads left their CPUs in the kernel's code for throttling",
		[THROTTLE_REAL_TIME] = "the CPU passed over a real-time thread",
		[THROTTLE_FAIR_SERVER] = "the CPU passed over a real-time thread",
		[THROTTLE_DEADLINE] = "the CPU passed over a deadline thread",
		[THROTTLE_FORCED_IDLE] =
			"the CPU idled with the threads queued on it, and no quota was refilled",
	};
	if (cause->is_periodic)
		return "the waits end every 100 ms, as under a quota, so those who ran meanwhile "
		       "are not blamed";
	if (cause->is_certain)
		return "the wait lasted to the end, and the snapshot found who holds the lock";
	if (cause->is_estimate)
		return "estimated from CPU samples that fell in interrupt handlers";
	if (cause->kind == CAUSE_THROTTLED)
		return throttling[cause->throttle_evidence];
	if (is_anonymous_crowding(cause))
		return "the time from each wakeup or preemption until the thread ran";
	if (cause->rule == WAIT_LOCK && !cause->culprit.activity.actor.comm)
		return advice_for[WAIT_UNHELD_LOCK].evidence;
	if (cause->lock_evidence == BY_PEER_SIGNALS && cause->rule == WAIT_LOCK)
		return "each session stood still in the middle of a request until the holder woke "
		       "it, "
		       "as it does when another's transaction is in its way";
	return advice_for[cause->rule].evidence
	               ?: cause->is_of_children
	                  ? "the chain of children that the threads waited for"
	                  : "the chain of wakeups from each reply back to its request";
}

void append_evidence(struct buffer *line, const struct diagnosis *diagnosis)
{
	const struct cause *cause = &diagnosis->cause;
	buffer_puts(line, evidence_of(cause));
	if (diagnosis->periods)
		buffer_printf(line, ", in %s", format_plural(diagnosis->periods, "period").text);
	if (diagnosis->period_ns)
		buffer_printf(line, " of %s",
		              format_round_duration((diagnosis->period_ns + NS_PER_MS / 2) /
		                                    NS_PER_MS * NS_PER_MS)
		                      .text);
	if (cause->limit) {
		buffer_puts(line, "; ");
		append_name(line, cause->limit);
	}
	if (cause->has_indexed_lock && cause->lock_evidence == BY_WAKER_CHAIN)
		buffer_puts(
			line,
			"; without addresses, locks are told apart only by where they are taken");
	if (cause->may_be_throttling && !cause->is_periodic)
		buffer_puts(line, "; a CPU limit cannot be ruled out");
	if (diagnosis->burst.to)
		buffer_printf(line, "; only the burst from %s to %s is counted",
		              format_timestamp(diagnosis->burst.from).text,
		              format_timestamp(diagnosis->burst.to).text);
}

const char *cause_cure(const struct cause *cause)
{
	if (cause->kind == CAUSE_THROTTLED || cause->is_periodic)
		return runnable_cure(RUNNABLE_THROTTLED, cause->throttle_evidence);
	if (cause->kind == CAUSE_CPU_CONTENTION && cause->is_behind_real_time)
		return "the thread in front is real-time, so nice and cpu.weight do nothing: give "
		       "it a CPU of its own, make it sleep more, or make it a normal thread (chrt)";
	if (cause->rule == WAIT_RUNNABLE)
		return cause->origin.activity.actor.comm
		               ? "make the parent start fewer processes, or lower its weight "
		                 "(nice, cpu.weight)"
		               : runnable_cure(cause->kind == CAUSE_PINNED ? RUNNABLE_PINNED
		                                                           : RUNNABLE_CONTENDED,
		                               THROTTLE_NONE);
	if (cause->kind == CAUSE_LOCK && cause->origin.activity.actor.comm)
		return "make that client commit or unlock before it does anything slow";
	if (cause->rule == WAIT_LOCK && cause->lock_kind == LOCK_GIL)
		return "move the computing to another process, or to code that releases the GIL";
	if (cause->kind == CAUSE_HANG && cause->has_indexed_lock &&
	    cause->lock_kind == LOCK_MONITOR)
		return "jcmd PID Thread.print names the monitors and their holders; take them in "
		       "one order everywhere";
	if (cause->is_java_lock)
		return "jcmd PID Thread.print -l shows where the locks were taken; take them in "
		       "one "
		       "order everywhere, and release them on every path";
	if (cause->rule == WAIT_STUCK && (cause->culprit.activity.actor.comm || cause->is_certain))
		return "end or restart the holder, and make it release the lock on every path";
	if (cause->rule == WAIT_QUEUE && cause->origin.activity.actor.comm)
		return "make that client's requests cheaper, or serve them apart from the others, "
		       "in another thread or process";
	if ((cause->rule == WAIT_QUEUE || cause->rule == WAIT_UNSEEN_QUEUE) &&
	    cause->culprit.activity.actor.comm)
		return cause->culprit.activity.state == STATE_BLOCKED
		               ? "add workers or connections, or shorten what the server waits for "
		                 "while it has a request"
		               : "make the requests cheaper, or add workers if there are CPUs to "
		                 "spare";
	if (!advice_for[cause->rule].cure && cause->culprit.activity.state == STATE_BLOCKED)
		return "shorten the wait that it is in, or stop waiting for it";
	return advice_for[cause->rule].cure ?: FASTER_CODE;
}
