#include "phrases.h"
#include "render/blame.h"
#include "render/cpu_phrases.h"

/* A longer route shows its first nodes and its last. */
enum { MAX_ROUTE_LINES = 6, MAX_OCCUPANTS = 5, MAX_CGROUPS = 4, CAUSES_PER_WAIT = 5 };
enum { MAX_SHARES = 4 };

/* A cause of less than one part in this many gets no advice. */
enum { NOTABLE_PART = 5 };

/* Unless all is asked for, the last causes are summed up once they come to less than this. */
#define LEAST_SHARE 0.005

static void append_ending(struct buffer *text, const struct path_node *node)
{
	static const char *const endings[] = {
		[PATH_NOT_BLOCKED] = "",
		[PATH_INTERRUPT] = ", until an interrupt",
		[PATH_UNKNOWN_WAKER] = ", until an unknown waker",
		[PATH_UNRECORDED_WAKER] = ", outside the recorded time of its waker ",
		[PATH_REPEATED_THREAD] = ", waiting in turn for ",
		[PATH_STILL_WAITING] = ", still waiting at the end",
	};
	static const char *const causes[RUNNABLE_CAUSE_COUNT] = {
		[RUNNABLE_THROTTLED] = ", throttled by a CPU limit",
		[RUNNABLE_PINNED] = ", while another CPU idled",
		[RUNNABLE_CONTENDED] = ", behind other threads",
	};
	buffer_puts(text, causes[node->cause] ?: endings[node->end]);
	if (node->waker)
		append_name(text, node->waker);
}

/* The waiters behind a cause, from the nearest back to the selected thread. */
static void append_route(struct buffer *text, const struct explanation *explanation, uint32_t last)
{
	const struct path_node *route[MAX_PATH_DEPTH];
	uint32_t waiters = explanation_route(explanation, last, route) - 1;
	for (uint32_t line = 0; line < waiters; line++) {
		const struct path_node *node = route[waiters - 1 - line];
		bool is_skipped = waiters > MAX_ROUTE_LINES && line > 0 &&
		                  waiters - line > MAX_ROUTE_LINES - 2;
		if (node->is_gap || (is_skipped && line == 1 && !route[waiters - 1]->is_gap))
			buffer_printf(text, "%*s  ...\n", SHARE_WIDTH, "");
		if (node->is_gap || is_skipped)
			continue;
		buffer_printf(text, "%*s  holding up ", SHARE_WIDTH, "");
		append_actor(text, node->activity.actor);
		append_site(text, node->activity.site);
		buffer_putc(text, '\n');
	}
}

static void append_cause(struct buffer *text, const struct explanation *explanation,
                         const struct path_cause *cause)
{
	const struct path_node *node = &explanation->nodes.items[cause->main_node];
	append_share(text, cause->ns, explanation->ns);
	append_actor(text, cause->actor);
	buffer_puts(text, node->parent == NO_NODE ? " itself, " : ", ");
	append_state(text, &node->activity);
	append_site(text, node->activity.site);
	append_ending(text, node);
	buffer_putc(text, '\n');
	append_route(text, explanation, cause->main_node);
	if (node->ns < cause->ns)
		buffer_printf(text, "%*s  (%s of it went by other routes)\n", SHARE_WIDTH, "",
		              format_duration(cause->ns - node->ns).text);
}

static void append_causes(struct buffer *text, const struct explanation *explanation,
                          uint64_t limit)
{
	uint64_t left = explanation->ns;
	size_t shown = 0;
	for (; shown < MIN(explanation->causes.count, limit); shown++) {
		const struct path_cause *cause = &explanation->causes.items[shown];
		if (limit != UINT64_MAX && (double)left < LEAST_SHARE * (double)explanation->ns)
			break;
		append_cause(text, explanation, cause);
		left -= cause->ns;
	}
	if (left) {
		append_share(text, left, explanation->ns);
		buffer_printf(
			text, "%s\n",
			format_plural(explanation->causes.count - shown, "smaller cause").text);
	}
}

static void append_occupant(struct buffer *text, const struct cpu_occupant *occupant)
{
	if (occupant->cause == RUNNABLE_UNKNOWN) {
		buffer_puts(text, "[cause unknown: idle, or threads that were not recorded]");
	} else if (!occupant->actor.comm) {
		append_runnable_story(text,
		                      &(struct runnable_story){occupant->cause, occupant->evidence,
		                                               NULL, occupant->cgroup,
		                                               occupant->cpu, occupant->idle_cpu});
	} else {
		append_actor(text, occupant->actor);
		append_site(text, occupant->site);
		if (occupant->cause == RUNNABLE_PINNED)
			buffer_printf(text, ", on CPU %d while CPU %d idled", occupant->cpu,
			              occupant->idle_cpu);
	}
	buffer_putc(text, '\n');
}

static void append_cgroups(struct buffer *text, const struct explanation *explanation)
{
	for (size_t i = 0;
	     explanation->cgroups.count > 1 && i < MIN(explanation->cgroups.count, MAX_CGROUPS);
	     i++) {
		buffer_puts(text, i ? ", " : "  In front, by cgroup: ");
		append_cgroup(text, explanation->cgroups.items[i].cgroup);
		buffer_printf(text, " %s", format_duration(explanation->cgroups.items[i].ns).text);
	}
	buffer_puts(text, explanation->cgroups.count > 1 ? "\n" : "");
}

static void append_cures(struct buffer *text, const struct explanation *explanation)
{
	for (enum runnable_cause cause = RUNNABLE_UNKNOWN + 1; cause < RUNNABLE_CAUSE_COUNT;
	     cause++)
		if (explanation->runnable.ns[cause] > explanation->ns / NOTABLE_PART)
			buffer_printf(
				text, "  To cure it, %s.\n",
				runnable_cure(cause, explanation->occupants.items[0].evidence));
	if (explanation->interruption.ns <= explanation->ns / NOTABLE_PART)
		return;
	buffer_printf(text, "  Interrupts took %s of the running time, mostly ",
	              format_duration(explanation->interruption.ns).text);
	append_name(text, explanation->interruption.handler);
	buffer_puts(text, ": " INTERRUPT_CURE ".\n");
}

static void append_occupants(struct buffer *text, const struct explanation *explanation,
                             uint64_t limit)
{
	uint64_t runnable = states_runnable(explanation->state_ns);
	if (!runnable)
		return;
	buffer_printf(text, "  On the CPU during the %s of runnable time:\n",
	              format_duration(runnable).text);
	uint64_t left = runnable;
	size_t shown = limit == UINT64_MAX
	                       ? explanation->occupants.count
	                       : MIN(explanation->occupants.count, MIN(limit, MAX_OCCUPANTS));
	for (size_t i = 0; i < shown; i++) {
		const struct cpu_occupant *occupant = &explanation->occupants.items[i];
		append_share(text, occupant->ns, runnable);
		append_occupant(text, occupant);
		left -= occupant->ns;
	}
	if (left) {
		append_share(text, left, runnable);
		buffer_printf(text, "%s\n",
		              format_plural(explanation->occupants.count - shown, "other").text);
	}
	append_cgroups(text, explanation);
}

static void append_states(struct buffer *text, const struct explanation *explanation)
{
	const char *separator = "  The paths end ";
	for (int state = 0; state < STATE_COUNT; state++) {
		if (!explanation->state_ns[state])
			continue;
		buffer_printf(
			text, "%s%s %s", separator,
			format_share((double)explanation->state_ns[state], (double)explanation->ns)
				.text,
			state_name(state));
		separator = ", ";
	}
	buffer_puts(text, explanation->ns ? ".\n" : "");
}

/* A compiler's time scatters over thousands of causes, so the heaviest of those would mislead. */
static void append_shares(struct buffer *text, const struct explanation *explanation)
{
	if (explanation->shares.count < 2 ||
	    explanation->causes.items[0].ns >= explanation->shares.items[0].ns / 2)
		return;
	for (size_t i = 0; i < MIN(explanation->shares.count, MAX_SHARES); i++) {
		const struct path_share *share = &explanation->shares.items[i];
		buffer_printf(text, "%s%s in ", i ? ", " : "  By thread name, they end ",
		              format_share((double)share->ns, (double)explanation->ns).text);
		append_name(text, share->comm);
	}
	buffer_puts(text, ".\n");
}

static void append_subject(struct buffer *text, const struct path_report *report)
{
	if (report->threads.count == 1)
		append_actor(text, report->threads.items[0].actor);
	else
		buffer_puts(text, format_plural(report->threads.count, "thread").text);
}

static void append_whole(struct buffer *text, const struct path_report *report, uint64_t limit)
{
	buffer_puts(text, "Critical path of ");
	append_subject(text, report);
	buffer_printf(text, ": %s\n", format_duration(report->whole.ns).text);
	append_states(text, &report->whole);
	append_shares(text, &report->whole);
	buffer_putc(text, '\n');
	append_causes(text, &report->whole, limit);
	buffer_puts(text, report->whole.occupants.count ? "\n" : "");
	append_occupants(text, &report->whole, limit);
	append_cures(text, &report->whole);
}

static void append_waits(struct buffer *text, const struct path_report *report, uint64_t limit)
{
	buffer_puts(text, report->waits.count ? "Longest waits of " : "No waits by ");
	append_subject(text, report);
	buffer_putc(text, '\n');
	for (size_t i = 0; i < report->waits.count; i++) {
		const struct explained_wait *wait = &report->waits.items[i];
		buffer_printf(text, "\n%zu. %s from %s: ", i + 1,
		              format_duration(wait->explanation.ns).text,
		              format_timestamp(wait->start).text);
		append_actor(text, wait->activity.actor);
		buffer_puts(text, ", ");
		append_state(text, &wait->activity);
		append_site(text, wait->activity.site);
		buffer_putc(text, '\n');
		append_causes(text, &wait->explanation,
		              limit == UINT64_MAX ? limit : MIN(limit, CAUSES_PER_WAIT));
		append_occupants(text, &wait->explanation, limit);
	}
}

void path_report_write_text(FILE *out, const struct path_report *report, uint64_t limit)
{
	SCOPED(buffer) text = {0};
	if (report->is_by_wait)
		append_waits(&text, report, limit);
	else
		append_whole(&text, report, limit);
	fputs(buffer_string(&text), out);
}
