#include "wording.h"

#include "model/event.h"
#include "render/cpu_phrases.h"

static const struct {
	const char *title, *definition;
} quantities[QUANTITY_COUNT] = {
	[OF_WOKEN] = {"Wake-up latency", "from wakeup to switch-in"},
	[OF_PREEMPTED] = {"Preempted time", "from a switch-out while runnable to switch-in"},
	[OF_RUNNABLE] = {"Run queue latency", "from wakeup or preemption to switch-in"},
	[OF_BLOCKED] = {"Blocked time", "from a blocking switch-out to wakeup"},
	[OF_OFFCPU] = {"Off-CPU time", "from switch-out to switch-in"},
	[OF_RUNNING] = {"Running time", "from switch-in to switch-out"},
	[OF_BLOCK_IO] = {"Block I/O latency", "from issue to completion"},
};

const char *quantity_title(enum quantity of)
{
	return quantities[of].title;
}

const char *quantity_definition(enum quantity of)
{
	return quantities[of].definition;
}

enum thread_state quantity_colour(enum quantity of)
{
	const enum thread_state states[QUANTITY_COUNT] = {
		[OF_WOKEN] = STATE_WOKEN,        [OF_PREEMPTED] = STATE_PREEMPTED,
		[OF_RUNNABLE] = STATE_PREEMPTED, [OF_BLOCKED] = STATE_BLOCKED,
		[OF_OFFCPU] = STATE_UNSPLIT,     [OF_RUNNING] = STATE_RUNNING,
		[OF_BLOCK_IO] = STATE_BLOCKED,
	};
	return states[of];
}

void describe_group(struct buffer *out, enum grouping by, const struct group *group)
{
	if (group->comm)
		buffer_printf(out, "%s (tid %s)", group->comm, group->key);
	else if (by == BY_CPU || by == BY_DEVICE)
		buffer_printf(out, "%s %s", by == BY_CPU ? "CPU" : "device", group->key);
	else if (by == BY_CGROUP)
		append_cgroup(out, group->key);
	else
		buffer_puts(out, group->key);
}

void describe_worst(struct buffer *out, const struct group *group)
{
	const struct incident *worst = &group->worst;
	if (!group->histogram.count)
		return;
	buffer_printf(out, "Worst: %s from %s, for %s",
	              format_duration(group->histogram.max_ns).text,
	              format_timestamp(worst->start_ns).text, worst->comm ?: "an unknown thread");
	if (worst->tid != UNKNOWN_ID)
		buffer_printf(out, " (tid %d)", worst->tid);
	if (worst->cpu != UNKNOWN_ID)
		buffer_printf(out, " on CPU %d", worst->cpu);
	if (worst->host)
		buffer_printf(out, ", host %s", worst->host);
	buffer_putc(out, '.');
}

void describe_censored(struct buffer *out, const struct group *group)
{
	if (!group->censored)
		return;
	buffer_printf(out, "Censored: %s left out, as the start or the end was not seen",
	              format_count(group->censored).text);
	if (group->censored_max_ns)
		buffer_printf(out, "; one lasted at least %s",
		              format_duration(group->censored_max_ns).text);
	buffer_putc(out, '.');
}
