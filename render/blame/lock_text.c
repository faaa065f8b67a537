#include <inttypes.h>

#include "phrases.h"
#include "render/blame.h"

/* Below these shares, a lock of all waiting and a line of its lock's, things are only summed up. */
#define LEAST_LOCK_SHARE 0.001
#define LEAST_LINE_SHARE 0.03
enum { MAX_LINES = 3, MAX_SIGNALS = 5, LABEL_WIDTH = 9 };

static void append_label(struct buffer *text, const char *label)
{
	buffer_printf(text, "  %-*s", LABEL_WIDTH, label);
}

static bool deserves_line(const struct lock *lock, size_t rank, size_t count, uint64_t ns)
{
	bool is_large = (double)ns >= LEAST_LINE_SHARE * (double)lock->wait_ns;
	return !rank || (is_large && (rank < MAX_LINES || rank + 1 == count));
}

static void append_rest(struct buffer *text, const struct lock *lock, uint64_t ns)
{
	if ((double)ns < LEAST_LINE_SHARE * (double)lock->wait_ns)
		return;
	append_label(text, "");
	append_share(text, ns, lock->wait_ns);
	buffer_puts(text, "others\n");
}

static void append_activity(struct buffer *text, const struct lock_share *share)
{
	append_state(text, &share->activity);
	append_site(text, share->activity.site);
	if (share->released_at.is_in_program) {
		buffer_puts(text, " until the release");
		append_site(text, share->released_at);
	}
	buffer_putc(text, '\n');
}

static void append_holder(struct buffer *text, const struct lock *lock,
                          const struct lock_holder *holder)
{
	if (!holder->actor.comm) {
		buffer_puts(text, UNKNOWN_HOLDER "\n");
		return;
	}
	append_actor(text, holder->actor);
	const struct lock_share *shares = holder->activities.list.items;
	if (holder == lock->holders.list.items && lock->focus && shares[0].ns < holder->ns / 2) {
		buffer_puts(text, ", mostly within ");
		append_frame(text, lock->focus);
	}
	buffer_putc(text, '\n');
	for (size_t i = 0;
	     i < holder->activities.list.count && deserves_line(lock, i, 0, shares[i].ns); i++) {
		append_label(text, "");
		buffer_printf(text, "%*s%7s ", SHARE_WIDTH, "",
		              format_share((double)shares[i].ns, (double)lock->wait_ns).text);
		append_activity(text, &shares[i]);
	}
}

static void append_holders(struct buffer *text, const struct lock *lock)
{
	uint64_t left = lock->wait_ns;
	for (size_t i = 0; i < lock->holders.list.count; i++) {
		const struct lock_holder *holder = &lock->holders.list.items[i];
		if (!deserves_line(lock, i, lock->holders.list.count, holder->ns))
			continue;
		append_label(text, i ? "" : "held by");
		append_share(text, holder->ns, lock->wait_ns);
		append_holder(text, lock, holder);
		left -= holder->ns;
	}
	append_rest(text, lock, left);
}

static void append_victim(struct buffer *text, const struct lock_share *share)
{
	append_actor(text, share->activity.actor);
	append_site(text, share->activity.site);
}

static void append_victims(struct buffer *text, const struct lock *lock)
{
	uint64_t left = lock->wait_ns;
	for (size_t i = 0; i < lock->victims.list.count; i++) {
		const struct lock_share *victim = &lock->victims.list.items[i];
		if (!deserves_line(lock, i, lock->victims.list.count, victim->ns))
			break;
		append_label(text, i ? "" : "waiters");
		append_share(text, victim->ns, lock->wait_ns);
		append_victim(text, victim);
		buffer_putc(text, '\n');
		left -= victim->ns;
	}
	append_rest(text, lock, left);
}

static void append_inversions(struct buffer *text, const struct lock *lock)
{
	const struct lock_share *shares = lock->inversions.list.items;
	if (!lock->inverted_ns)
		return;
	append_label(text, "cause");
	append_share(text, lock->inverted_ns, lock->wait_ns);
	buffer_puts(text, "priority inversion: threads that the waiters outrank kept the holder "
	                  "off its CPU\n");
	for (size_t i = 0;
	     i < lock->inversions.list.count && deserves_line(lock, i, 0, shares[i].ns); i++) {
		append_label(text, "");
		buffer_printf(text, "%*s%7s ", SHARE_WIDTH, "",
		              format_share((double)shares[i].ns, (double)lock->wait_ns).text);
		append_victim(text, &shares[i]);
		buffer_putc(text, '\n');
	}
	append_label(text, "fix");
	buffer_puts(text, "use a lock that lends its priority (PTHREAD_PRIO_INHERIT), or raise the "
	                  "holder's\n");
}

static void append_heading(struct buffer *text, const struct lock *lock)
{
	append_name(text, lock->name);
	buffer_printf(text, " (%s", lock_kind_name(lock->kind));
	if (lock_evidence_has_address(lock->evidence) &&
	    !slice_starts_with(slice_of(lock->name), "0x"))
		buffer_printf(text, " at %#" PRIx64, lock->address);
	if (lock->pid > 0)
		buffer_printf(text, ", pid %d", lock->pid);
	buffer_printf(text, "): %s in %s by %s, longest %s\n", format_duration(lock->wait_ns).text,
	              format_plural(lock->waits, "wait").text,
	              format_plural(lock->waiters, "thread").text,
	              format_duration(lock->max_ns).text);
}

static void append_remarks(struct buffer *text, const struct lock *lock)
{
	static const char *const evidence[] = {
		[BY_WAKER_CHAIN] =
			"weaker: no address, so grouped by call site and chain of wakers",
		[BY_FUTEX_EVENTS] = "releases of this address, known from futex calls",
		[BY_REGISTERS] = "releases of this address, known from user registers",
		[BY_LOCK_EVENTS] = "the kernel's contention events, and the wakeups within them",
		[BY_FILE_EVENTS] = "the kernel's record of each request for a lock on this file",
		[BY_PEER_SIGNALS] =
			"behaviour: sessions stop within a request until another session signals",
	};
	append_label(text, "evidence");
	buffer_printf(text, "%s\n", evidence[lock->evidence]);
	if (lock->kind == LOCK_UNKNOWN || lock->kind == LOCK_HANDOFF) {
		append_label(text, "note");
		buffer_puts(
			text,
			lock->kind == LOCK_UNKNOWN
				? "nothing recorded tells this futex from a condition variable\n"
				: "taken for a lock because its waiters pass it to one another\n");
	}
	if (lock->polled_waits) {
		append_label(text, "note");
		buffer_puts(text, "waiters poll, so they sleep on after each release; nobody is "
		                  "charged for that\n");
	}
	if ((double)lock->spinning_ns >= LEAST_LINE_SHARE * (double)lock->wait_ns) {
		append_label(text, "note");
		buffer_printf(text, "%s is spinning that never slept, estimated from CPU samples\n",
		              format_duration(lock->spinning_ns).text);
	}
	if (lock->deduced_waits) {
		append_label(text, "note");
		buffer_printf(text, "for %s, the releaser was deduced from who ran on other CPUs\n",
		              format_plural(lock->deduced_waits, "wait").text);
	}
	if (lock->shares_line_with) {
		append_label(text, "note");
		buffer_puts(text, "shares a 64-byte cache line with ");
		append_name(text, lock->shares_line_with);
		buffer_puts(text, ": possible false sharing\n");
	}
}

static void append_locks(struct buffer *text, const struct lock_report *report, uint64_t limit)
{
	const struct locks *locks = &report->locks;
	uint64_t total = locks->unlisted_ns, shown = 0, all = locks->list.count + locks->unlisted;
	VEC_EACH (lock, &locks->list)
		total += lock->wait_ns;
	bool shows_limits = !locks->list.count || report->uncounted_ns > total;
	if (locks->list.count)
		buffer_printf(text, "%s, %s of waiting%s\n",
		              format_plural(all, "contended lock").text,
		              format_duration(total).text,
		              shows_limits ? ", but that is the smaller part:" : "");
	else if (report->limits.list.count)
		buffer_puts(text,
		            "Found no lock contention, but this capture cannot rule it out:\n");
	else
		buffer_puts(text, "No lock contention. For other waits, try critical-path.\n");
	for (size_t i = 0; shows_limits && i < report->limits.list.count; i++)
		buffer_printf(text, "  %s\n", report->limits.list.items[i].message);

	size_t count = 0;
	for (; count < MIN(locks->list.count, limit); count++) {
		const struct lock *lock = &locks->list.items[count];
		if (count && limit != UINT64_MAX &&
		    (double)lock->wait_ns < LEAST_LOCK_SHARE * (double)total)
			break;
		buffer_putc(text, '\n');
		append_heading(text, lock);
		append_holders(text, lock);
		append_inversions(text, lock);
		append_victims(text, lock);
		append_remarks(text, lock);
		shown += lock->wait_ns;
	}
	if (all > count)
		buffer_printf(text, "\n%s, with %s of waiting; --limit 0 shows all\n",
		              format_plural(all - count, "more lock").text,
		              format_duration(total - shown).text);
}

static void append_open_waits(struct buffer *text, const struct lock_report *report, uint64_t limit)
{
	size_t count = report->open_waits.count;
	if (count)
		buffer_puts(text, "\nStill waiting at the end, a possible hang or deadlock:\n");
	for (size_t i = 0; i < MIN(count, limit); i++) {
		const struct open_wait *wait = &report->open_waits.items[i];
		append_duration(text, wait->ns);
		append_actor(text, wait->activity.actor);
		buffer_puts(text, " for ");
		append_name(text, wait->lock);
		append_site(text, wait->activity.site);
		buffer_printf(text, ", since %s%s", format_timestamp(wait->since).text,
		              wait->was_killed ? " until its process ended" : "");
		if (wait->suspect.comm) {
			buffer_puts(text, wait->is_certain ? "; held by " : "; probably held by ");
			append_actor(text, wait->suspect);
		}
		buffer_putc(text, '\n');
	}
	if (count > limit)
		buffer_printf(text, "  and %s\n", format_plural(count - limit, "more thread").text);
}

static void append_signal(struct buffer *text, const struct lock *signal)
{
	const struct lock_share *signaller = &signal->signallers.list.items[0];
	append_duration(text, signal->wait_ns);
	buffer_printf(text, "%-9s  ", lock_kind_name(signal->kind));
	if (signal->evidence != BY_WAKER_CHAIN) {
		append_name(text, signal->name);
		buffer_puts(text, ": ");
	}
	append_victim(text, &signal->victims.list.items[0]);
	if (signaller->activity.actor.comm) {
		buffer_puts(text, ", signalled by ");
		append_actor(text, signaller->activity.actor);
	} else {
		buffer_puts(text, ", no signal seen");
	}
	buffer_puts(text, signal->is_unexplained ? ", may be a lock" : "");
	buffer_puts(text, signal->open_waits ? ", still waiting\n" : "\n");
}

static void append_signals(struct buffer *text, const struct locks *signals, uint64_t limit)
{
	size_t count = signals->list.count + signals->unlisted, shown = 0;
	if (count)
		buffer_puts(text, "\nNot counted as locks: waits for conditions, semaphores, "
		                  "joins and the like\n");
	/* Those that nobody signalled are mostly timers and idle threads, so they come last. */
	for (int is_signalled = 1; is_signalled >= 0; is_signalled--) {
		VEC_EACH (signal, &signals->list) {
			bool has_signaller = signal->signallers.list.items[0].activity.actor.comm;
			if (shown < limit && has_signaller == is_signalled) {
				append_signal(text, signal);
				shown++;
			}
		}
	}
	if (count > shown)
		buffer_printf(text, "  and %s more; --limit 0 shows all\n",
		              format_count(count - shown).text);
}

void lock_report_write_text(FILE *out, const struct lock_report *report, uint64_t limit)
{
	SCOPED(buffer) text = {0};
	append_locks(&text, report, limit);
	append_open_waits(&text, report, limit);
	append_signals(&text, &report->signals,
	               limit == UINT64_MAX ? limit : MIN(limit, MAX_SIGNALS));
	fputs(buffer_string(&text), out);
}
