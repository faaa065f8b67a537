#include <inttypes.h>

#include "phrases.h"
#include "render/blame.h"

/* After the first, a lock's lines are those above this share, and at most so many. */
#define LEAST_SHARE 0.02
enum { MAX_CULPRITS = 4, MAX_VICTIMS = 3, MAX_SIGNALS = 5, LABEL_WIDTH = 11 };

static void append_label(struct buffer *text, const char *label)
{
	buffer_printf(text, "  %-*s", LABEL_WIDTH - 2, label);
}

static void append_culprit(struct buffer *text, const struct lock_share *share)
{
	if (!share->activity.actor.comm) {
		buffer_puts(text, UNKNOWN_HOLDER);
		return;
	}
	append_actor(text, share->activity.actor);
	buffer_puts(text, ", ");
	append_state(text, &share->activity);
	append_site(text, share->activity.site);
	if (share->released_at.is_in_program) {
		buffer_puts(text, " until the release");
		append_site(text, share->released_at);
	}
}

static void append_victim(struct buffer *text, const struct lock_share *share)
{
	append_actor(text, share->activity.actor);
	append_site(text, share->activity.site);
}

static void append_shares(struct buffer *text, const char *label, const struct lock *lock,
                          const struct lock_shares *shares, size_t limit,
                          void (*append)(struct buffer *, const struct lock_share *))
{
	size_t shown = 0;
	uint64_t left = lock->wait_ns;
	VEC_EACH (share, &shares->list) {
		bool is_small = (double)share->ns < LEAST_SHARE * (double)lock->wait_ns;
		if (shown && (is_small || (shown >= limit && share->activity.actor.comm)))
			continue;
		append_label(text, shown++ ? "" : label);
		append_share(text, share->ns, lock->wait_ns);
		append(text, share);
		buffer_putc(text, '\n');
		left -= share->ns;
	}
	if ((double)left >= LEAST_SHARE * (double)lock->wait_ns) {
		append_label(text, "");
		append_share(text, left, lock->wait_ns);
		buffer_printf(text, "%s\n",
		              format_plural(shares->list.count - shown, "smaller share").text);
	}
}

static void append_heading(struct buffer *text, const struct lock *lock)
{
	append_name(text, lock->name);
	buffer_printf(text, " (%s", lock_kind_name(lock->kind));
	if (lock->evidence != BY_WAKER_CHAIN && !slice_starts_with(slice_of(lock->name), "0x"))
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
	if (lock->shares_line_with) {
		append_label(text, "note");
		buffer_puts(text, "shares a 64-byte cache line with ");
		append_name(text, lock->shares_line_with);
		buffer_puts(text, ": possible false sharing\n");
	}
}

static void append_locks(struct buffer *text, const struct locks *locks, uint64_t limit)
{
	uint64_t total = 0, shown = 0;
	VEC_EACH (lock, &locks->list)
		total += lock->wait_ns;
	if (!locks->list.count)
		buffer_puts(text, "No lock contention.\n");
	else
		buffer_printf(text, "%s, %s of waiting\n",
		              format_plural(locks->list.count, "contended lock").text,
		              format_duration(total).text);

	for (size_t i = 0; i < MIN(locks->list.count, limit); i++) {
		const struct lock *lock = &locks->list.items[i];
		buffer_putc(text, '\n');
		append_heading(text, lock);
		append_shares(text, "held by", lock, &lock->culprits, MAX_CULPRITS, append_culprit);
		append_shares(text, "waiters", lock, &lock->victims, MAX_VICTIMS, append_victim);
		append_remarks(text, lock);
		shown += lock->wait_ns;
	}
	if (locks->list.count > limit)
		buffer_printf(text, "\n%s, with %s of waiting; --top 0 shows all\n",
		              format_plural(locks->list.count - limit, "more lock").text,
		              format_duration(total - shown).text);
}

static void append_open_waits(struct buffer *text, const struct lock_report *report, uint64_t limit)
{
	size_t count = report->open_waits.count;
	if (count)
		buffer_puts(text, "\nStill waiting at the end, a possible hang or deadlock:\n");
	for (size_t i = 0; i < MIN(count, limit); i++) {
		const struct open_wait *wait = &report->open_waits.items[i];
		buffer_printf(text, "  %9s  ", format_duration(wait->ns).text);
		append_actor(text, wait->activity.actor);
		buffer_puts(text, " for ");
		append_name(text, wait->lock);
		append_site(text, wait->activity.site);
		buffer_printf(text, ", since %s%s\n", format_timestamp(wait->since).text,
		              wait->was_killed ? " until its process ended" : "");
	}
	if (count > limit)
		buffer_printf(text, "  and %s\n", format_plural(count - limit, "more thread").text);
}

static void append_signal(struct buffer *text, const struct lock *signal)
{
	const struct lock_share *signaller = &signal->culprits.list.items[0];
	buffer_printf(text, "  %9s  %-9s  ", format_duration(signal->wait_ns).text,
	              lock_kind_name(signal->kind));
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
	buffer_puts(text, signal->open_waits ? ", still waiting\n" : "\n");
}

static void append_signals(struct buffer *text, const struct locks *signals, uint64_t limit)
{
	size_t count = signals->list.count, shown = 0;
	if (count)
		buffer_puts(text, "\nNot contention: waits for conditions, semaphores and joins\n");
	/* Those that nobody signalled are mostly timers and idle threads, so they come last. */
	for (int is_signalled = 1; is_signalled >= 0; is_signalled--) {
		VEC_EACH (signal, &signals->list) {
			bool has_signaller = signal->culprits.list.items[0].activity.actor.comm;
			if (shown < limit && has_signaller == is_signalled) {
				append_signal(text, signal);
				shown++;
			}
		}
	}
	if (count > shown)
		buffer_printf(text, "  and %s more; --top 0 shows all\n",
		              format_count(count - shown).text);
}

void lock_report_write_text(FILE *out, const struct lock_report *report, uint64_t limit)
{
	SCOPED(buffer) text = {0};
	append_locks(&text, &report->locks, limit);
	append_open_waits(&text, report, limit);
	append_signals(&text, &report->signals,
	               limit == UINT64_MAX ? limit : MIN(limit, MAX_SIGNALS));
	fputs(buffer_string(&text), out);
}
