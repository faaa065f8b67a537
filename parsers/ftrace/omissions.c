#include "omissions.h"

#include "base/text.h"

/* A woken thread gets an idle CPU far sooner than this. */
#define LONG_SILENCE (50 * NS_PER_MS)

enum {
	ENOUGH_EVENTS = 1 << 14, /* unless something is amiss, the rest is not looked at */
	ENOUGH_GAPS = 3,         /* to tell a filter from a few missing lines */
};

struct cpu_watch {
	bool has_switched, has_occupant; /* a loss ends the second */
	int32_t first_occupant, occupant;
	bool misses_start, misses_end;
};

struct thread_watch {
	enum { THREAD_ASLEEP, THREAD_WOKEN, THREAD_RUNNING } phase;
	int32_t cpu; /* where it runs, or was woken to */
	uint64_t since;
};

struct watch {
	const struct outline *outline;
	const struct capture_info *info;
	uint64_t now;
	bool has_shifted_states;
	struct int_map at_gaps;    /* a set of threads */
	enum event_kind wake_kind; /* that begins each wakeup */
	VEC(struct cpu_watch) cpus;
	VEC(struct thread_watch) threads;
	struct int_map thread_of_tid;
	struct int_map switched_pairs; /* a set */
	uint64_t gaps;                 /* switches away from another thread than the last went to */
	bool has_suspect_cpu;
};

static void watch_deinit(struct watch *watch)
{
	vec_deinit(&watch->cpus);
	vec_deinit(&watch->threads);
	int_map_deinit(&watch->thread_of_tid);
	int_map_deinit(&watch->switched_pairs);
	int_map_deinit(&watch->at_gaps);
}

void omissions_deinit(struct omissions *omissions)
{
	int_map_deinit(&omissions->untraced);
}

static struct thread_watch *thread_of(struct watch *watch, int32_t tid)
{
	if (!int_map_get(&watch->thread_of_tid, tid))
		int_map_set(&watch->thread_of_tid, tid, watch->threads.count + 1);
	return vec_slot(&watch->threads, int_map_get(&watch->thread_of_tid, tid) - 1);
}

/* NULL if it has no events. */
static const struct cpu_outline *span_of(const struct outline *outline, int32_t cpu)
{
	return (size_t)cpu < outline->cpus.count && outline->cpus.items[cpu].last_line
	               ? &outline->cpus.items[cpu]
	               : NULL;
}

/* Something happened on a CPU between two times, and its event is not in the trace. */
static void note_missing(struct watch *watch, int32_t number, uint64_t from, uint64_t to)
{
	const struct cpu_outline *span = span_of(watch->outline, number);
	struct cpu_watch *cpu = vec_slot(&watch->cpus, number);
	cpu->misses_start |= !span || to < span->first_time;
	cpu->misses_end |= !span || from >= span->last_time;
}

/* A woken thread that stays unseen may be waiting behind another, but not on an idle CPU. */
static void check_answer(struct watch *watch, const struct thread_watch *thread, uint64_t now)
{
	if (thread->phase != THREAD_WOKEN || now - thread->since <= LONG_SILENCE)
		return;
	const struct cpu_watch *cpu = vec_slot(&watch->cpus, thread->cpu);
	const struct cpu_outline *span = span_of(watch->outline, thread->cpu);
	bool is_before_span = span && thread->since < span->first_time;
	if (!span ||
	    (cpu->has_switched && (is_before_span ? cpu->first_occupant : cpu->occupant) == 0))
		note_missing(watch, thread->cpu, thread->since, thread->since + LONG_SILENCE);
}

static void watch_wake(struct watch *watch, const struct event *event)
{
	int32_t target = event->wakee.target_cpu;
	struct thread_watch *thread = thread_of(watch, event->wakee.global_tid);
	if (target == UNKNOWN_ID || thread->phase == THREAD_RUNNING)
		return;
	watch->has_suspect_cpu |= !span_of(watch->outline, target);
	/* Only a thread that has run since can be woken again. */
	if (thread->phase == THREAD_WOKEN && event->kind == watch->wake_kind)
		note_missing(watch, event->kind == EVENT_WAKING ? target : thread->cpu,
		             thread->since, event->time);
	*thread = (struct thread_watch){THREAD_WOKEN, target, event->time};
}

static void watch_switch(struct watch *watch, const struct event *event, uint64_t state)
{
	int32_t prev = event->sched_switch.prev.global_tid,
		next = event->sched_switch.next.global_tid;
	watch->has_shifted_states |= prev == 0 && state == 1;
	int_map_set(&watch->switched_pairs, pair_key(prev, next), true);

	struct cpu_watch *cpu = vec_slot(&watch->cpus, event->cpu);
	if (cpu->has_occupant && cpu->occupant != prev) {
		watch->gaps++;
		int_map_set(&watch->at_gaps, cpu->occupant, true);
		int_map_set(&watch->at_gaps, prev, true);
	}
	cpu->first_occupant = cpu->has_switched ? cpu->first_occupant : prev;
	cpu->has_switched = cpu->has_occupant = true;
	cpu->occupant = next;

	thread_of(watch, prev)->phase = THREAD_ASLEEP;
	if (next == 0)
		return;
	struct thread_watch *thread = thread_of(watch, next);
	check_answer(watch, thread, event->time);
	if (thread->phase == THREAD_RUNNING && thread->cpu != event->cpu)
		note_missing(watch, thread->cpu, event->time, event->time);
	*thread = (struct thread_watch){THREAD_RUNNING, event->cpu, event->time};
}

static bool is_scheduling(enum event_kind kind)
{
	return kind == EVENT_SWITCH || kind == EVENT_WAKING || kind == EVENT_WAKEUP ||
	       kind == EVENT_WAKEUP_NEW;
}

/* Returns whether it was a switch or a wakeup. */
static bool watch_entry(struct watch *watch, struct ftrace_sources *sources,
                        const struct ftrace_entry *entry)
{
	if (entry->kind == FTRACE_LOSS && watch->cpus.items &&
	    (size_t)entry->heading.cpu < watch->cpus.count)
		watch->cpus.items[entry->heading.cpu].has_occupant = false;
	if (entry->kind != FTRACE_EVENT || entry->heading.time == NO_TIME)
		return false;
	watch->now = MAX(watch->now, entry->heading.time);
	uint32_t id = interner_find(&sources->names, entry->name);
	const struct tracepoint_type *type = id == NO_ID ? NULL : sources->list.items[id].type;
	struct field_values values;
	if (!type || !is_scheduling(type->kind) ||
	    !ftrace_parse_payload(type, entry->body, &values))
		return false;

	struct event event = {.time = watch->now, .cpu = entry->heading.cpu};
	tracepoint_interpret(type, &(struct kernel_traits){.info = watch->info}, &values, &event);
	if (event.kind == EVENT_SWITCH)
		watch_switch(watch, &event, switch_state_value(&values));
	else
		watch_wake(watch, &event);
	return true;
}

/*
 * A pid filter keeps every switch to or from the chosen threads. So they never stand at a gap, and
 * each switch has one of them.
 */
static bool is_filtered(const struct watch *watch)
{
	const struct int_map *pairs = &watch->switched_pairs, *untraced = &watch->at_gaps;
	if (watch->gaps < ENOUGH_GAPS)
		return false;
	for (size_t i = 0; i <= pairs->mask; i++) {
		uint32_t prev = pairs->slots[i].key >> 32, next = (uint32_t)pairs->slots[i].key;
		if (pairs->slots[i].value && (!prev || int_map_get(untraced, prev)) &&
		    (!next || int_map_get(untraced, next)))
			return false;
	}
	return true;
}

static bool has_long_silence(const struct outline *outline)
{
	VEC_EACH (cpu, &outline->cpus)
		if (cpu->last_line && ((!cpu->starts_with_hole &&
		                        cpu->first_time - outline->first_time > LONG_SILENCE) ||
		                       outline->last_time - cpu->last_time > LONG_SILENCE))
			return true;
	return false;
}

static void add_holes(const struct watch *watch, struct outline *outline, struct capture_info *info,
                      struct findings *findings)
{
	size_t known_holes = outline->holes.count;
	VEC_EACH (cpu, &watch->cpus) {
		int32_t number = (int32_t)(cpu - watch->cpus.items);
		const struct cpu_outline *span = span_of(outline, number);
		if (!span && cpu->misses_start)
			info->scope = SCOPE_SOME_CPUS;
		if (span && cpu->misses_start && !span->starts_with_hole)
			vec_push(&outline->holes, (struct hole){0, number, span->first_time, 0});
		if (span && cpu->misses_end && !span->open_hole)
			vec_push(&outline->holes,
			         (struct hole){span->last_line, number, NO_TIME, 0});
	}
	if (outline->holes.count == known_holes)
		return;
	const struct hole *hole = &outline->holes.items[known_holes];
	const struct cpu_outline *span = span_of(outline, hole->cpu);
	findings_need(findings, "lost-records", NEED_LARGER_BUFFERS,
	              "%s: CPU %d was in use %s %s, but has no events then, as when its buffer is "
	              "full; waits in that time are uncertain",
	              info->name, hole->cpu, hole->after_line ? "after" : "before",
	              format_timestamp(hole->after_line ? span->last_time : span->first_time).text);
}

bool omissions_find(struct omissions *omissions, struct ftrace_entries entries,
                    struct ftrace_sources *sources, struct outline *outline,
                    struct capture_info *info, struct findings *findings)
{
	if (!capture_source(info, EVENT_SWITCH))
		return !outline->is_skimmed;
	SCOPED(watch)
	watch = {
		.info = info,
		.outline = outline,
		.wake_kind = capture_source(info, EVENT_WAKING) ? EVENT_WAKING : EVENT_WAKEUP,
		.has_suspect_cpu = has_long_silence(outline),
	};
	uint64_t events = 0;
	for (struct ftrace_entry entry; ftrace_entries_next(&entries, &entry);) {
		if (watch_entry(&watch, sources, &entry) && ++events == ENOUGH_EVENTS &&
		    (outline->is_skimmed || !(watch.has_suspect_cpu || is_filtered(&watch))))
			break;
	}
	input_rewind(entries.input);
	if (outline->is_skimmed &&
	    (watch.has_suspect_cpu || outline->overwritten || is_filtered(&watch)))
		return false;

	omissions->has_shifted_states = watch.has_shifted_states;
	if (is_filtered(&watch)) {
		info->scope = SCOPE_TASKS;
		int_map_set(&watch.at_gaps, 0, false);
		omissions->untraced = watch.at_gaps;
		watch.at_gaps = (struct int_map){0};
		return true;
	}
	VEC_EACH (thread, &watch.threads)
		check_answer(&watch, thread, watch.now);
	add_holes(&watch, outline, info, findings);
	return true;
}
