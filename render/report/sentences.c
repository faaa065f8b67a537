#include "../blame/phrases.h"
#include "model/thresholds.h"
#include "render/cpu_phrases.h"
#include "render/report.h"

/* "worker-2 (tid 7)", or where several share the blame "worker (4 threads, most of all tid 7)". */
static void append_threads(struct buffer *line, const struct culprit *culprit)
{
	if (!culprit->activity.actor.is_several) {
		append_actor(line, culprit->activity.actor);
		if (culprit->title) {
			buffer_truncate(line, line->length - (line->data[line->length - 1] == ')'));
			/* A server changes its title with its state. */
			buffer_puts(line,
			            strstr(culprit->title, ": ") ? ", at the end \"" : ", \"");
			append_name(line, culprit->title);
			buffer_puts(line, "\")");
		}
		return;
	}
	append_name(line, culprit->activity.actor.comm);
	buffer_printf(line, " (%s, most of all tid %d)",
	              format_plural(culprit->threads, "thread").text, culprit->activity.actor.tid);
}

static void append_doing(struct buffer *line, const struct activity *activity)
{
	static const char *const phrases[][2] = {
		{"sleep", "asleep"},
		{"poll", "waiting for input"},
		{"net", "waiting on a socket"},
		{"pipe", "waiting on a pipe"},
		{"disk", "waiting for a disk"},
		{"child", "waiting for a child"},
		{"stopped", "stopped or frozen"},
	};
	for (size_t i = 0; activity->reason && i < COUNT_OF(phrases); i++)
		if (!strcmp(activity->reason, phrases[i][0]))
			return buffer_puts(line, phrases[i][1]);
	if (activity->state == STATE_BLOCKED && !activity->reason)
		return buffer_puts(line, "itself waiting");
	append_state(line, activity);
}

static void append_culprit(struct buffer *line, const struct cause *cause, bool with_state)
{
	const struct activity *activity = &cause->culprit.activity;
	append_threads(line, &cause->culprit);
	if (cause->culprit.share < 1 - CHANCE_SHARE)
		buffer_printf(line, " for %.0f%% of it", 100 * cause->culprit.share);
	if (with_state) {
		buffer_puts(line, ", ");
		append_doing(line, activity);
	}
	/* The name of a file says nothing about what was done. */
	if (activity->site.count != 1 || activity->site.frames[0][0] != '[')
		append_site(line, activity->site);
}

static void append_origin(struct buffer *line, const char *lead, const struct cause *cause)
{
	if (!cause->origin.activity.actor.comm)
		return;
	buffer_puts(line, lead);
	append_threads(line, &cause->origin);
}

static bool has_own_cgroup(const struct cause *cause)
{
	return cause->culprit.cgroup && strcmp(cause->culprit.cgroup, "/") != 0;
}

static void append_front(struct buffer *line, const struct cause *cause)
{
	if (!cause->culprit.activity.actor.comm && !cause->crowd) {
		buffer_puts(line, cause->is_periodic
		                          ? ", probably for a CPU limit"
		                          : ", behind threads that the capture does not show");
		return;
	}
	buffer_puts(line, ", behind ");
	if (cause->crowd)
		buffer_printf(line, "the threads of %s",
		              format_plural(cause->crowd, "program").text);
	else
		append_culprit(line, cause, false);
	if (cause->accomplices) {
		buffer_puts(line, ", and behind ");
		append_name(line, cause->accomplices);
	}
	append_origin(line, ", all short-lived processes started by ", cause);
	if (has_own_cgroup(cause)) {
		buffer_puts(line, cause->crowd ? ", mostly in the cgroup " : ", in the cgroup ");
		append_cgroup(line, cause->culprit.cgroup);
	}
}

/* A lock without a variable is called "mutex in FUNCTION", "futex of THREAD" or by its address. */
static void append_lock_name(struct buffer *line, const char *name, enum lock_kind kind)
{
	struct slice place = slice_of(name ?: ""), noun = slice_split(&place, ' ');
	if (slice_is(noun, lock_kind_name(kind)) && place.length) {
		bool is_plain =
			kind == LOCK_UNKNOWN || kind == LOCK_HANDOFF || kind == LOCK_SESSION;
		const char *number = strstr(place.data, " #");
		place.length = number ? (size_t)(number - place.data) : place.length;
		buffer_printf(line, "a %s ", is_plain ? "lock" : lock_kind_name(kind));
		text_append_printable(line, place);
		return;
	}
	bool says_lock = !name || strcasestr(name, "lock") || strcasestr(name, "mutex");
	buffer_puts(line, kind == LOCK_FILE               ? "the file lock on "
	                  : kind == LOCK_GIL              ? "Python's "
	                  : slice_starts_with(noun, "0x") ? "the lock at "
	                  : says_lock                     ? ""
	                                                  : "the lock ");
	append_name(line, name ?: "a lock");
}

static void append_lock(struct buffer *line, const struct cause *cause)
{
	append_lock_name(line, cause->subject, cause->lock_kind);
	if (cause->second_lock) {
		buffer_puts(line, " and ");
		append_lock_name(line, cause->second_lock, cause->lock_kind);
	} else if (cause->lock_count > 1 && cause->lock_evidence != BY_WAKER_CHAIN &&
	           cause->lock_kind != LOCK_SESSION) {
		buffer_printf(line, " and %s taken in the same place",
		              format_plural(cause->lock_count - 1, "other lock").text);
	}
}

/*
 * What is said of each rule, with a culprit and without. In these, %c is the culprit and its call
 * site, %d the same with what it was doing, %n its name alone, %a those that share its blame, %l
 * the lock, %s the subject, %k the disk, %g the cgroup, and %o{...} a phrase on the origin, if
 * there is one.
 */
static const struct phrase {
	const char *named, *unnamed;
} phrases[WAIT_RULE_COUNT] = {
	[WAIT_LOCK] = {"waiting for %l, held by %d%o{, while it waited for its client }",
                       "waiting for %l, whose holder the capture does not show"},
	[WAIT_UNHELD_LOCK] = {NULL, "waiting for %l, whose holder the capture does not show"},
	[WAIT_HELD_UP] = {"waiting for a lock or a signal, held back by %d%o{, for }",
                          "waiting for a lock or a signal"},
	[WAIT_SPIN] = {"spinning on a lock, probably held by %d", "spinning on a lock"},
	[WAIT_INVERTED] = {"kept off the CPU by the less urgent %c", NULL},
	[WAIT_INTERRUPTED] = {NULL, "interrupted by %s"},
	[WAIT_DEADLOCK] = {"in a probable deadlock over %l: %c%a", NULL},
	[WAIT_STUCK] =
		{"in a wait for %l that never ended, probably held by %c",
                 "in a wait for %l that never ended, whose holder the capture does not show"},
	[WAIT_STUCK_SESSION] =
		{"in a wait for a database lock that never ended, probably held by %c",
                 "in a wait for a database lock that never ended"},
	[WAIT_STUCK_SEMAPHORE] =
		{"in a wait for a System V semaphore that never ended, held by the process %n",
                 NULL},
	[WAIT_HUNG_PEER] = {"waiting for %d, which cannot answer", NULL},
	[WAIT_NO_READER] = {"waiting on %s that is not read by %d", NULL},
	[WAIT_IN_KERNEL] = {"stuck in the kernel's %s throughout, in calls by %c", NULL},
	[WAIT_STOPPED] = {"while %n was stopped or frozen", NULL},
	[WAIT_NO_RETURN] = {"waiting for workers that never came back; the hang is probably in %c",
                            NULL},
	[WAIT_PAUSE] = {"stopped at a safepoint by %c", "stopped at a safepoint"},
	[WAIT_COLLECTING] = {"stopped for garbage collection by %c", NULL},
	[WAIT_DISK] = {"waiting for %k, in calls by %c", NULL},
	[WAIT_OWN_IO] = {"waiting for %k, busy with the reads or writes of %c", NULL},
	[WAIT_DISK_HOG] = {"waiting for %k, busy with the reads or writes of %c", NULL},
	[WAIT_SYNC] = {"waiting for %k to finish the syncs of %c", NULL},
	[WAIT_NEIGHBOUR_IO] = {"waiting for %k, which was busy with the requests of %n", NULL},
	[WAIT_IO_LIMIT] = {"waiting for %k, held back by the I/O limit of %g, in calls by %c",
                           NULL},
	[WAIT_DIRTY_LIMIT] =
		{"at the kernel's limit on data not yet written to disk, which %n used up", NULL},
	[WAIT_NETWORK_FILES] = {NULL, "waiting for a network file system, in calls by %s"},
	[WAIT_MEMORY] = {"short of memory in %g, in calls by %c", NULL},
	[WAIT_REFAULT] = {"reading pages back from disk that the memory limit of %g had dropped, "
                          "in calls by %c",
                          NULL},
	[WAIT_QUEUE] = {"queued behind other requests at %d%o{; the work was mostly for }",
                        "queued behind other requests"},
	[WAIT_UNSEEN_QUEUE] = {"with no time for new requests, so clients that were not recorded "
                               "queued behind %d",
                               "with no time for new requests"},
	[WAIT_BRIEF_QUEUE] = {"queued briefly behind other requests at %d", "queued briefly"},
	[WAIT_PERMIT] = {"queued for a semaphore or a pool, in use by %d",
                         "queued for a semaphore or a pool"},
	[WAIT_BACKPRESSURE] = {"behind a full pipe or socket, read too slowly by %d",
                               "behind a full pipe or socket"},
	[WAIT_ROOM] = {NULL, "behind a full pipe or socket"},
	[WAIT_SERIAL] = {"waiting, with a CPU idle, for the serial step %d", NULL},
	[WAIT_BARRIER] = {"waiting at a barrier, with a CPU to spare, for %d", NULL},
	[WAIT_ROUND] = {"waiting, with a CPU to spare, for the last of the workers, %d", NULL},
	[WAIT_TIMED_OUT] = {NULL, "waiting for answers that never came, until %s timed out"},
	[WAIT_GAVE_UP] = {NULL, "waiting for answers that came only when %s timed out"},
	[WAIT_BACKOFF] = {NULL, "asleep between the retries of %s"},
	[WAIT_RETRY] = {NULL, "asleep between the failed attempts of %s"},
	[WAIT_UNREACHABLE] = {NULL, "with requests held up by the unanswered attempts of %s"},
	[WAIT_GPU] = {NULL, "waiting for the GPU, in calls by %s"},
	[WAIT_REMOTE] = {NULL, "waiting for a server that the capture does not show, called by %s"},
};

/* The same where the snapshot found who holds the lock. */
static const struct phrase certain_phrases[WAIT_RULE_COUNT] = {
	[WAIT_DEADLOCK] = {"in a deadlock over %l: %c%a", NULL},
	[WAIT_STUCK] = {"in a wait for %l that never ended, held by %d",
                        "in a wait for %l, whose holder has ended without releasing it"},
};

static void append_field(struct buffer *line, const struct cause *cause, char field)
{
	if (field == 'c' || field == 'd')
		append_culprit(line, cause, field == 'd');
	else if (field == 'n')
		append_threads(line, &cause->culprit);
	else if (field == 'l')
		append_lock(line, cause);
	else if (field == 'g' && has_own_cgroup(cause))
		append_cgroup(line, cause->culprit.cgroup);
	else if (field == 'g')
		buffer_puts(line, cause->rule == WAIT_MEMORY ? "the machine or its cgroup"
		                                             : "its cgroup");
	else if (field != 'a')
		append_name(line, cause->subject ?: field == 'k' ? "a disk" : "a thread");
	if (field == 'a' && cause->accomplices) {
		buffer_puts(line, " and ");
		append_name(line, cause->accomplices);
	}
}

static void append_phrase(struct buffer *line, const struct cause *cause, const char *phrase)
{
	for (; *phrase; phrase++) {
		if (*phrase != '%') {
			buffer_putc(line, *phrase);
		} else if (*++phrase == 'o') {
			size_t length = strcspn(phrase + 2, "}");
			append_origin(line, format_short("%.*s", (int)length, phrase + 2).text,
			              cause);
			phrase += length + 2;
		} else {
			append_field(line, cause, *phrase);
		}
	}
}

static void append_for_cpu(struct buffer *line, const struct cause *cause)
{
	const struct culprit *culprit = &cause->culprit;
	if (cause->kind == CAUSE_THROTTLED &&
	    (culprit->cgroup || !throttle_is_by_quota(cause->throttle_evidence))) {
		append_runnable_story(line, &(struct runnable_story){RUNNABLE_THROTTLED,
		                                                     cause->throttle_evidence,
		                                                     .cgroup = culprit->cgroup});
	} else if (cause->kind == CAUSE_THROTTLED) {
		append_phrase(line, cause, "throttled by the CPU limit of the cgroup of %n");
	} else if (cause->kind == CAUSE_PINNED) {
		buffer_printf(line, "waiting for %s while %s idled",
		              cause->cpu < 0 ? "a CPU" : format_short("CPU %d", cause->cpu).text,
		              cause->idle_cpu < 0 ? "another"
		                                  : format_short("CPU %d", cause->idle_cpu).text);
		append_front(line, cause);
	} else {
		buffer_puts(line, "waiting for a CPU");
		append_front(line, cause);
	}
}

static void append_root(struct buffer *line, const struct cause *cause)
{
	const struct phrase *phrase = &(cause->is_certain ? certain_phrases : phrases)[cause->rule];
	bool is_named = cause->culprit.activity.actor.comm;
	const char *words = is_named ? phrase->named : phrase->unnamed;
	if (cause->rule == WAIT_RUNNABLE || cause->rule == WAIT_THROTTLED) {
		append_for_cpu(line, cause);
	} else if (words && cause->kind <= CAUSE_DEPENDENCY) {
		append_phrase(line, cause, words);
	} else if (cause->kind == CAUSE_DEPENDENCY && is_named) {
		append_phrase(line, cause, "waiting for %d");
	} else if (cause->kind == CAUSE_RUNNING || cause->kind == CAUSE_SLEEP ||
	           cause->kind == CAUSE_OTHER) {
		buffer_puts(line, cause->kind == CAUSE_RUNNING ? "on CPU"
		                  : cause->kind == CAUSE_SLEEP ? "asleep"
		                                               : "in other waits");
		append_site(line, cause->culprit.activity.site);
	} else {
		buffer_puts(line, "for a reason that the capture does not show");
	}
}

void append_cause(struct buffer *line, const struct cause *cause)
{
	if (cause->via_lock) {
		buffer_puts(line, "waiting for ");
		append_lock_name(line, cause->via_lock, cause->lock_kind);
		buffer_puts(line, ", whose holder ");
		append_name(line, cause->via_holder);
		buffer_puts(line, " was ");
	}
	append_root(line, cause);
}

void append_summary(struct buffer *line, const struct diagnosis *diagnosis)
{
	append_name(line, diagnosis->victims.items[0].actor.comm);
	if (diagnosis->victims.count > 1)
		buffer_printf(line, " and %s",
		              format_plural(diagnosis->victims.count - 1, "other thread").text);
	buffer_printf(line, " %s %s ",
	              cause_is_stall(diagnosis->cause.kind) &&
	                              diagnosis->cause.rule != WAIT_UNSEEN_QUEUE
	                      ? "lost"
	                      : "spent",
	              format_duration(diagnosis->cause.delay_ns).text);
	if (diagnosis->burst.to)
		buffer_printf(line, "in a burst of %s, ",
		              format_duration(diagnosis->burst.to - diagnosis->burst.from).text);
	append_cause(line, &diagnosis->cause);
	buffer_putc(line, '.');
}

void append_time_use(struct buffer *line, const struct time_use *use)
{
	append_name(line, use->comm);
	if (use->threads > 1)
		buffer_printf(line, ", %s,", format_plural(use->threads, "thread").text);
	else if (use->has_namesakes)
		buffer_printf(line, " (tid %d)", use->tid);
	if (use->threads > 1 && !use->what)
		buffer_truncate(line, line->length - 1);
	append_site(line, (struct call_site){.frames = &use->what, .count = use->what != NULL});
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
	bool has_doubt = !report->captures.count;
	VEC_EACH (capture, &report->captures)
		has_doubt |= capture->has_doubt;
	enum outcome outcome = diagnosis_report_outcome(report);
	bool is_stall = outcome == OUTCOME_STALL;
	buffer_puts(line, is_stall    ? "Stalled"
	                  : has_doubt ? "This capture cannot tell whether there is a stall"
	                  : outcome == OUTCOME_UNKNOWN
	                          ? "No stall of the kinds that this capture can show"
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
		append_better_cure(line, report);
		return;
	}
	const struct examined_capture *capture = report->captures.items;
	const struct time_use *hottest = capture->hottest.items;
	if (has_doubt) {
		buffer_puts(line, ": see its limits");
	} else if (report->captures.count == 1 && capture->hottest.count &&
	           capture->running_ns > (capture->end - capture->start) / 2) {
		buffer_puts(line, "; the time went on CPU, most of all in ");
		append_time_use(line, hottest);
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
		[CAUSE_DEPENDENCY] = "who waits for whom, and queues",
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
