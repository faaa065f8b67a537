/* How many CPUs a cast had. It may have been confined to some, and other programs take a part. */
#include "replay.h"

/* A cast is short of CPUs if it queues behind itself for 1/20 of the time that it runs. */
enum { CROWDED_PART = 20 };
enum { MOMENTS = 4096 };

/* How many of the cast ran, on average, at moments when another waited behind one of them. */
static double running_when_crowded(const struct script *script)
{
	struct window window = script->cast.window;
	uint64_t stride = (window.to - window.from) / MOMENTS + 1;
	AUTO_FREE struct change {
		int64_t running, waiting;
	} *changes = NEW_ARRAY(struct change, MOMENTS + 1), now = {0};
	VEC_EACH (act, &script->acts) {
		struct change *first = &changes[MIN((act->start - window.from) / stride, MOMENTS)],
			      *last = &changes[MIN((act->end - window.from) / stride, MOMENTS)];
		first->running += act->sort == ACT_RUN;
		last->running -= act->sort == ACT_RUN;
		first->waiting += is_found_again(script, act);
		last->waiting -= is_found_again(script, act);
	}
	int64_t running = 0, crowded = 0;
	for (size_t i = 0; i < MOMENTS; i++) {
		now = (struct change){now.running + changes[i].running,
		                      now.waiting + changes[i].waiting};
		crowded += now.waiting > 0;
		running += now.waiting > 0 ? MIN(now.running, script->cpus) : 0;
	}
	return crowded ? (double)running / (double)crowded : script->cpus;
}

static double others_running_ns(const struct cast *cast)
{
	const struct history *history = cast->graph->history;
	double ns = 0;
	for (thread_id id = 0; id < history->threads.count; id++) {
		const struct thread_history *past = &history->threads.items[id];
		if (!cast->of[id].part && past->end > past->start)
			ns += (double)trace_thread_totals(history->trace, id).ns[STATE_RUNNING] *
			      (double)window_clip(cast->window, past->start, past->end) /
			      (double)(past->end - past->start);
	}
	return ns;
}

void script_count_cpus(struct script *script, const struct int_map *ns_on_cpu)
{
	const struct cast *cast = &script->cast;
	double running = 0, behind_cast = 0, behind_others = 0, found_again = 0;
	VEC_EACH (act, &script->acts) {
		double ns = (double)(act->end - act->start);
		running += act->sort == ACT_RUN ? ns : 0;
		if (act->sort == ACT_QUEUED)
			*(is_in_cast(cast, act->other) ? &behind_cast : &behind_others) += ns;
	}
	/* A command runs anywhere for a moment, before it is confined. */
	uint32_t used = 0;
	for (size_t i = 0; ns_on_cpu->slots && i <= ns_on_cpu->mask; i++)
		used += (double)ns_on_cpu->slots[i].value >
		        running / (double)ns_on_cpu->count / CROWDED_PART;
	script->machine_cpus =
		MAX(MAX(cast->graph->history->trace->info->cpu_count, ns_on_cpu->count), 1);
	script->cpus = behind_cast > running / CROWDED_PART ? MAX(used, 1) : script->machine_cpus;
	VEC_EACH (act, &script->acts)
		found_again += is_found_again(script, act) ? (double)(act->end - act->start) : 0;
	/* Programs that were not recorded show only in how few CPUs they left. */
	if (cast->graph->history->trace->info->scope == SCOPE_TASKS &&
	    found_again > running / CROWDED_PART) {
		script->others_cpus = script->cpus - running_when_crowded(script);
		return;
	}
	/* The waits behind the others stay in the script, and must not count twice. */
	double others = MAX(others_running_ns(cast) - behind_others, 0) /
	                (double)(cast->window.to - cast->window.from);
	script->others_cpus = MIN(others, script->cpus / 2.0);
}
