#include "../blame/phrases.h"
#include "render/cpu_phrases.h"
#include "render/report.h"

static void append_culprit(struct buffer *line, const struct cause *cause, bool with_state)
{
	const struct activity *activity = &cause->culprit.activity;
	append_actor(line, activity->actor);
	if (with_state) {
		buffer_puts(line, ", ");
		if (activity->reason && !strcmp(activity->reason, "sleep"))
			buffer_puts(line, "asleep");
		else
			append_state(line, activity);
	}
	if (activity->site.count != 1 ||
	    !slice_starts_with(slice_of(activity->site.frames[0]), "[libc"))
		append_site(line, activity->site);
}

static bool has_own_cgroup(const struct cause *cause)
{
	return cause->culprit.cgroup && strcmp(cause->culprit.cgroup, "/") != 0;
}

static void append_front(struct buffer *line, const struct cause *cause)
{
	if (!cause->culprit.activity.actor.comm) {
		buffer_puts(line, cause->evidence == KNOWN_FROM_REGULARITY
		                          ? ", probably for a CPU limit"
		                          : ", behind threads that the capture does not show");
		return;
	}
	buffer_puts(line, ", behind ");
	append_culprit(line, cause, false);
	if (cause->accomplices) {
		buffer_puts(line, ", and behind ");
		append_name(line, cause->accomplices);
	}
	if (has_own_cgroup(cause)) {
		buffer_puts(line, ", of ");
		append_cgroup(line, cause->culprit.cgroup);
	}
}

/* A lock without a variable is called "mutex in FUNCTION", "futex of THREAD" or by its address. */
static void append_lock(struct buffer *line, const char *name, enum lock_kind kind)
{
	struct slice place = slice_of(name ?: ""), noun = slice_split(&place, ' ');
	buffer_puts(line, "waiting for ");
	if (slice_is(noun, lock_kind_name(kind)) && place.length) {
		bool is_plain =
			kind == LOCK_UNKNOWN || kind == LOCK_HANDOFF || kind == LOCK_SESSION;
		buffer_printf(line, "a %s ", is_plain ? "lock" : lock_kind_name(kind));
		text_append_printable(line, place);
		return;
	}
	buffer_puts(line, kind == LOCK_FILE               ? "the file lock on "
	                  : slice_starts_with(noun, "0x") ? "the lock at "
	                                                  : "");
	append_name(line, name ?: "a lock");
}

static void append_hang(struct buffer *line, const struct cause *cause)
{
	if (cause->evidence == KNOWN_FROM_STOP_SIGNAL) {
		buffer_puts(line, "while ");
		append_actor(line, cause->culprit.activity.actor);
		buffer_puts(line, " was stopped or frozen");
		return;
	}
	buffer_puts(line, cause->evidence == KNOWN_FROM_CYCLE ? "in a probable deadlock: "
	                                                      : "in a wait that never ended: ");
	append_culprit(line, cause, false);
	if (cause->accomplices) {
		buffer_puts(line, " and ");
		append_name(line, cause->accomplices);
	}
	buffer_puts(line, ", still ");
	append_lock(line, cause->evidence == KNOWN_FROM_CYCLE ? "locks" : cause->subject,
	            cause->lock_kind);
	if (cause->via_holder && cause->evidence != KNOWN_FROM_CYCLE) {
		buffer_puts(line, ", probably held by ");
		append_name(line, cause->via_holder);
	}
}

static void append_dependency(struct buffer *line, const struct cause *cause)
{
	if (cause->culprit.activity.actor.comm) {
		buffer_puts(line, "waiting for ");
		append_culprit(line, cause, true);
		return;
	}
	buffer_puts(line, "waiting for a reply to ");
	append_name(line, cause->subject);
	buffer_puts(line, ", from a sender that the capture does not show");
}

static void append_root(struct buffer *line, const struct cause *cause)
{
	const struct culprit *culprit = &cause->culprit;
	bool is_named = culprit->activity.actor.comm;
	switch (cause->kind) {
	case CAUSE_LOCK:
		append_lock(line, cause->subject, cause->lock_kind);
		buffer_puts(line,
		            is_named ? ", held by " : ", whose holder the capture does not show");
		if (is_named)
			append_culprit(line, cause, true);
		break;
	case CAUSE_PRIORITY_INVERSION:
		buffer_puts(line, "kept off the CPU by the less urgent ");
		append_culprit(line, cause, false);
		break;
	case CAUSE_THROTTLED:
		if (culprit->cgroup || cause->throttle_evidence == THROTTLE_REAL_TIME) {
			append_runnable_story(line,
			                      &(struct runnable_story){RUNNABLE_THROTTLED,
			                                               cause->throttle_evidence ==
			                                                       THROTTLE_REAL_TIME,
			                                               .cgroup = culprit->cgroup});
		} else {
			buffer_puts(line, "throttled by the CPU limit of the cgroup of ");
			append_actor(line, culprit->activity.actor);
		}
		break;
	case CAUSE_PINNED:
		buffer_printf(line, "waiting for %s while %s idled",
		              cause->cpu < 0 ? "a CPU" : format_short("CPU %d", cause->cpu).text,
		              cause->idle_cpu < 0 ? "another"
		                                  : format_short("CPU %d", cause->idle_cpu).text);
		append_front(line, cause);
		break;
	case CAUSE_CPU_CONTENTION:
		buffer_puts(line, "waiting for a CPU");
		append_front(line, cause);
		break;
	case CAUSE_DISK:
		buffer_puts(line, "waiting for ");
		append_name(line, cause->subject ?: "a disk");
		buffer_puts(line, ": ");
		append_culprit(line, cause, false);
		break;
	case CAUSE_MEMORY:
		buffer_puts(line, "short of memory");
		if (has_own_cgroup(cause)) {
			buffer_puts(line, " in ");
			append_cgroup(line, culprit->cgroup);
		}
		buffer_puts(line, ": ");
		append_culprit(line, cause, false);
		break;
	case CAUSE_INTERRUPTS:
		buffer_puts(line, "interrupted by ");
		append_name(line, cause->subject);
		break;
	case CAUSE_HANG:
		append_hang(line, cause);
		break;
	case CAUSE_DEPENDENCY:
		append_dependency(line, cause);
		break;
	case CAUSE_RUNNING:
	case CAUSE_SLEEP:
		buffer_puts(line, cause->kind == CAUSE_RUNNING ? "on CPU" : "asleep");
		append_site(line, culprit->activity.site);
		break;
	case CAUSE_OTHER:
		buffer_puts(line, "in other waits");
		append_site(line, culprit->activity.site);
		break;
	default:
		buffer_puts(line, "for a reason that the capture does not show");
	}
}

void append_cause(struct buffer *line, const struct cause *cause)
{
	if (cause->via_lock) {
		append_lock(line, cause->via_lock, cause->lock_kind);
		buffer_puts(line, ", whose holder ");
		append_name(line, cause->via_holder);
		buffer_puts(line, " was ");
	}
	append_root(line, cause);
}

/* Threads that hold each other up are the lesser news. */
static const struct victim *main_victim(const struct diagnosis *diagnosis)
{
	enum cause_kind kind = diagnosis->cause.kind;
	VEC_EACH (victim, &diagnosis->victims)
		if (victim->is_bystander || (kind != CAUSE_PINNED && kind != CAUSE_CPU_CONTENTION))
			return victim;
	bool is_culprit = diagnosis->victims.items[0].thread == diagnosis->cause.culprit.thread;
	return &diagnosis->victims.items[is_culprit && diagnosis->victims.count > 1];
}

void append_summary(struct buffer *line, const struct diagnosis *diagnosis)
{
	append_name(line, main_victim(diagnosis)->actor.comm);
	if (diagnosis->victims.count > 1)
		buffer_printf(line, " and %s",
		              format_plural(diagnosis->victims.count - 1, "other thread").text);
	buffer_printf(line, " %s %s ", cause_is_stall(diagnosis->cause.kind) ? "lost" : "spent",
	              format_duration(diagnosis->cause.delay_ns).text);
	if (diagnosis->burst.to)
		buffer_printf(line, "in a burst of %s, ",
		              format_duration(diagnosis->burst.to - diagnosis->burst.from).text);
	append_cause(line, &diagnosis->cause);
	buffer_putc(line, '.');
}

static const char *evidence_of(const struct cause *cause)
{
	static const char *const special[] = {
		[KNOWN_FROM_SAMPLES] = "estimated from CPU samples that fell in interrupt handlers",
		[KNOWN_FROM_STOP_SIGNAL] = "the thread left its CPU in a stopped state",
		[KNOWN_FROM_CYCLE] = "waits for several locks of one process never ended",
		[KNOWN_FROM_CHILDREN] = "the chain of children that the threads waited for",
		[KNOWN_FROM_OWN_SLEEPS] = "the chain of wakeups; without stacks, its last wait may "
					  "also be for a device or the network",
		[KNOWN_FROM_NETWORK] =
			"the chain of wakeups ends at a socket or a remote file system",
		[KNOWN_FROM_REGULARITY] = "the waits end every 100 ms, as under a quota, so those "
					  "who ran meanwhile are not blamed",
	};
	static const char *const throttling[] = {
		[THROTTLE_IDLE_CPU] = "the CPU idled although the threads were queued on it",
		[THROTTLE_PERIOD_TIMER] = "the waits end when the kernel refills the quota",
		[THROTTLE_REAL_TIME] = "the CPU passed over a real-time thread",
	};
	static const char *const usual[CAUSE_KIND_COUNT] = {
		[CAUSE_LOCK] = "the holder is the thread whose release ended each wait",
		[CAUSE_PRIORITY_INVERSION] = "the priorities of the waiter, the holder and the "
					     "thread that had the holder's CPU",
		[CAUSE_PINNED] =
			"who had the CPU that the threads were queued on, and which CPUs idled",
		[CAUSE_CPU_CONTENTION] = "who had the CPU that the threads were queued on; no "
					 "other is known to have idled",
		[CAUSE_DISK] = "the kernel stacks of the waits",
		[CAUSE_MEMORY] = "the kernel stacks of the waits are in reclaim, compaction, swap "
				 "or a memory limit",
		[CAUSE_INTERRUPTS] = "the entries and exits of handlers while the threads ran",
		[CAUSE_HANG] =
			"the wait lasted to the end, and far longer than any other for that lock",
		[CAUSE_DEPENDENCY] = "the chain of wakeups from each reply back to its request",
	};
	if (cause->kind == CAUSE_CPU_CONTENTION && !cause->culprit.activity.actor.comm &&
	    !cause->evidence)
		return "the time from each wakeup or preemption until the thread ran";
	if (cause->kind == CAUSE_LOCK && !cause->culprit.activity.actor.comm)
		return "no release in the capture shows who had the lock meanwhile";
	return special[cause->evidence]
	               ?: cause->kind == CAUSE_THROTTLED ? throttling[cause->throttle_evidence]
	                                                 : usual[cause->kind];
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
	if (cause->lock_evidence)
		buffer_printf(line, " (lock known from %s)", cause->lock_evidence);
	if (cause->may_be_throttling && cause->evidence != KNOWN_FROM_REGULARITY)
		buffer_puts(line, "; a CPU limit cannot be ruled out");
	if (diagnosis->burst.to)
		buffer_printf(line, "; only the burst from %s to %s is counted",
		              format_timestamp(diagnosis->burst.from).text,
		              format_timestamp(diagnosis->burst.to).text);
}

const char *cause_cure(const struct cause *cause)
{
	static const char *const cures[CAUSE_KIND_COUNT] = {
		[CAUSE_LOCK] = "move the holder's slow work out of the lock, or split the lock",
		[CAUSE_PRIORITY_INVERSION] =
			"give the lock priority inheritance (PTHREAD_PRIO_INHERIT), or raise the "
			"holder's priority",
		[CAUSE_DISK] = "sync or write less, cache the reads, use a faster or less busy "
			       "disk, or raise the cgroup's io.max",
		[CAUSE_MEMORY] = "raise the memory limit (memory.high, memory.max), add memory, or "
				 "allocate less",
		[CAUSE_INTERRUPTS] = INTERRUPT_CURE,
		[CAUSE_HANG] =
			"take the locks in one order everywhere, and release them on every path",
		[CAUSE_DEPENDENCY] = "make that code faster, or stop waiting for it",
	};
	if (cause->evidence == KNOWN_FROM_STOP_SIGNAL)
		return "continue it (kill -CONT), and find what stopped it: a debugger, a signal, "
		       "a paused container";
	if (cause->kind == CAUSE_HANG && cause->evidence != KNOWN_FROM_CYCLE)
		return "find the holder while it lasts (lslocks, a debugger), or record from "
		       "before it took the lock";
	if (cause->evidence == KNOWN_FROM_NETWORK)
		return "record where the packet comes from; on this machine, turn off packet "
		       "steering (RPS) to see it";
	if (cause->kind == CAUSE_THROTTLED || cause->evidence == KNOWN_FROM_REGULARITY)
		return runnable_cure(RUNNABLE_THROTTLED,
		                     cause->throttle_evidence == THROTTLE_REAL_TIME);
	return cures[cause->kind]
	               ?: runnable_cure(cause->kind == CAUSE_PINNED ? RUNNABLE_PINNED
	                                                            : RUNNABLE_CONTENDED,
	                                false);
}

/* The heaviest other diagnosis of the first one's capture, if it has at least half its delay. */
static const struct diagnosis *runner_up(const struct diagnosis_report *report)
{
	const struct diagnosis *first = report->diagnoses.items, *best = NULL;
	VEC_EACH (other, &report->diagnoses)
		if (other != first && other->capture == first->capture &&
		    (!best || other->cause.delay_ns > best->cause.delay_ns))
			best = other;
	return best && best->cause.delay_ns >= first->cause.delay_ns / 2 ? best : NULL;
}

void append_verdict(struct buffer *line, const struct diagnosis_report *report)
{
	const struct diagnosis *first = report->diagnoses.count ? report->diagnoses.items : NULL;
	bool has_doubt = false, has_gaps = false;
	VEC_EACH (capture, &report->captures) {
		has_doubt |= capture->has_doubt;
		has_gaps |= capture->unchecked &
		            (1u << CAUSE_LOCK | 1u << CAUSE_DISK | 1u << CAUSE_CPU_CONTENTION);
	}
	bool is_stall = first && cause_is_stall(first->cause.kind);
	buffer_puts(line, is_stall    ? "Stalled"
	                  : has_doubt ? "This capture cannot tell whether there is a stall"
	                  : has_gaps  ? "No stall of the kinds that this capture can show"
	                              : "No stall");
	if (first && report->captures.count > 1) {
		buffer_puts(line, is_stall ? " in " : "; in ");
		append_name(line, report->captures.items[first->capture].name);
	}
	if (first) {
		buffer_puts(line, is_stall || report->captures.count > 1 ? ": " : "; ");
		append_summary(line, first);
		const struct diagnosis *next =
			is_anonymous_crowding(&first->cause) ? runner_up(report) : NULL;
		if (next) {
			buffer_puts(line, " Also, ");
			append_summary(line, next);
		}
		return;
	}
	const struct examined_capture *capture = report->captures.items;
	const struct time_use *hottest = capture->hottest.items;
	if (has_doubt) {
		buffer_puts(line, ": see its limits");
	} else if (report->captures.count == 1 && capture->hottest.count &&
	           capture->running_ns > (capture->end - capture->start) / 2) {
		buffer_puts(line, "; the time went on CPU, most of all in ");
		append_name(line, hottest->comm);
		append_site(line, (struct call_site){.frames = &hottest->what,
		                                     .count = hottest->what != NULL});
	}
	buffer_putc(line, '.');
}

struct time_parts time_parts_of(const struct examined_capture *capture)
{
	struct time_parts use = {.parts = {{capture->running_ns, "on CPU"},
	                                   {capture->runnable_ns, "waiting for a CPU"},
	                                   {capture->waiting_ns, "in other waits"},
	                                   {capture->idle_ns, "idle"},
	                                   {capture->unknown_ns, "unknown"}}};
	for (size_t i = 0; i < COUNT_OF(use.parts); i++)
		if (use.parts[i].ns)
			use.parts[use.count++] = use.parts[i];
	return use;
}

void append_unchecked(struct buffer *line, const struct examined_capture *capture)
{
	static const char *const subjects[CAUSE_KIND_COUNT] = {
		[CAUSE_LOCK] = "locks and hangs",
		[CAUSE_THROTTLED] = "throttling on a busy CPU",
		[CAUSE_PINNED] = "idle CPUs",
		[CAUSE_CPU_CONTENTION] = "waits for a CPU",
		[CAUSE_DISK] = "disks and memory",
		[CAUSE_INTERRUPTS] = "interrupts",
		[CAUSE_DEPENDENCY] = "who waits for whom",
	};
	size_t start = line->length;
	for (int kind = 0; kind < CAUSE_KIND_COUNT; kind++)
		if (capture->unchecked >> kind & 1 && subjects[kind])
			buffer_printf(line, "%s%s", line->length > start ? "; " : "",
			              subjects[kind]);
	if (capture->silent_threads)
		buffer_printf(line, "%s%s that slept throughout, perhaps in an earlier hang",
		              line->length > start ? "; " : "",
		              format_plural(capture->silent_threads, "thread").text);
}

void append_threshold(struct buffer *line)
{
	buffer_printf(
		line,
		"delays under %d%% of a thread's working time or %d%% of the capture, unless "
		"one wait lasted %s; for a CPU, %.0f%%, %d%% and %s; bursts under %s or %.0f%%",
		100 / NOTABLE_PART_OF_WORK, 100 / NOTABLE_PART_OF_WINDOW,
		format_round_duration(NOTABLE_WAIT_NS).text, 100 * CPU_SHARE_OF_WORK,
		200 / NOTABLE_PART_OF_WINDOW, format_round_duration(2 * NOTABLE_WAIT_NS).text,
		format_round_duration(SHORTEST_BURST_NS).text, 100 * BURST_SHARE_OF_WORK);
}
