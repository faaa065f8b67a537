/* Finds the programs of a capture that may be the work, and counts what each got done. */
#include "../requests/figures.h"
#include "analyses/diagnoses.h"
#include "base/weighed_id.h"
#include "model/snapshot.h"
#include "model/thresholds.h"
#include "parts.h"
#include "sched/coverage.h"

/* Each costs a walk of its own. Reused pids may close a circle of parents. */
enum { MAX_WORKS = 12, MAX_GENERATIONS = 32 };

void measurements_deinit(struct measurements *measurements)
{
	VEC_EACH (capture, &measurements->captures) {
		VEC_EACH (work, &capture->works) {
			vec_deinit(&work->parts);
			vec_deinit(&work->lines);
			vec_deinit(&work->busy_roles);
		}
		vec_deinit(&capture->works);
	}
	vec_deinit(&measurements->captures);
	diagnosis_report_deinit(&measurements->causes);
	profile_deinit(&measurements->stacks);
}

/* What one thread did in the window. */
struct conduct {
	uint64_t busy_ns, idle_ns, asleep_ns, awaited_ns, lost_ns;
	uint64_t delegated_ns; /* waiting for selected children that work under another head */
	uint64_t requests, wakeups, naps;
	uint64_t unasked_ns;  /* the time that those wakeups ended */
	uint64_t last_busy;   /* when it last ran, or waited for more than work */
	struct window active; /* from its first run to its last */
	uint64_t pauses, paused_ns, longest_pause_ns; /* idle, between its runs */
	thread_id head;                               /* the process that it works under */
};

/* Whether a wait ended as a connection was made or closed. */
static bool is_formality(const struct edge *edge)
{
	return edge->wake == WAKE_CONNECT || edge->wake == WAKE_CLOSE;
}

/* These give the program that a request went to, NO_ID if that was not recorded, or NO_REQUEST. */
#define NO_REQUEST UINT64_MAX

static uint64_t addressee(struct graph *graph, thread_id thread, struct message message)
{
	const struct thread_role *roles = graph->roles.of;
	if (!window_clip(graph->query->window, message.time - 1, message.time) ||
	    roles[message.to].pid == roles[thread].pid ||
	    !graph_is_client(graph, thread, message.to))
		return NO_REQUEST;
	const struct edge *wait = graph_edge_at(graph, message.to, message.time - 1);
	return wait && is_formality(wait) ? NO_REQUEST : roles[message.to].program;
}

static uint64_t answerer(const struct graph *graph, thread_id thread, const struct edge *edge)
{
	const struct thread_role *roles = graph->roles.of;
	thread_id waker = edge_waker(graph, thread, edge)->thread;
	if (edge->continues || !window_clip(graph->query->window, edge->end - 1, edge->end) ||
	    is_formality(edge))
		return NO_REQUEST;
	if (waker == NO_THREAD || roles[waker].is_background)
		return edge->rule == WAIT_REMOTE ? NO_ID : NO_REQUEST;
	return roles[waker].pid != roles[thread].pid && wait_rules[edge->rule].kind != CAUSE_LOCK &&
	                       graph_is_client(graph, thread, waker)
	               ? roles[waker].program
	               : NO_REQUEST;
}

/*
 * A busy server needs no wakeup, and a quick answer no wait, so either is a sign of a request. One
 * request may go to several servers, so the one that was asked most often gives the count.
 */
static uint64_t count_requests(struct graph *graph, thread_id thread)
{
	const struct graph_thread *own = &graph->threads[thread];
	SCOPED(int_map) counts = {0}, is_unanswered = {0};
	uint64_t most = 0;
	for (size_t edge = 0, message = 0;
	     edge < own->edges.count || message < own->messages.count;) {
		bool is_sent = (message < own->messages.count ? own->messages.items[message].time
		                                              : NO_TIME) <
		               (edge < own->edges.count ? own->edges.items[edge].end : NO_TIME);
		uint64_t server = is_sent ? addressee(graph, thread, own->messages.items[message++])
		                          : answerer(graph, thread, &own->edges.items[edge++]);
		if (server == NO_REQUEST)
			continue;
		int_map_add(&counts, server, is_sent || !int_map_get(&is_unanswered, server));
		int_map_set(&is_unanswered, server, is_sent);
		most = MAX(most, int_map_get(&counts, server));
	}
	return most;
}

static void observe(struct graph *graph, const bool *is_victim, thread_id thread,
                    struct conduct *conducts)
{
	struct conduct *own = &conducts[thread];
	struct window window = graph->query->window;
	struct graph_cursor cursor = graph_seek(graph, thread, window.from, window.to);
	uint64_t pause = 0;
	for (struct step step; graph_next(&cursor, &step);) {
		const struct edge *edge = step.edge;
		uint64_t ns = step.slice.end - step.slice.start;
		if (!edge || wait_rules[edge->rule].sort != SORT_IDLE)
			own->last_busy = step.slice.end;
		if (!edge) {
			pause = own->active.to ? pause : 0;
			own->pauses += pause > 0;
			own->paused_ns += pause;
			own->longest_pause_ns = MAX(own->longest_pause_ns, pause);
			pause = 0;
			own->active = (struct window){own->active.to ? own->active.from
			                                             : step.slice.start,
			                              step.slice.end};
			own->busy_ns += ns;
		} else if (edge->rule == WAIT_CHILD || edge->rule == WAIT_SERIAL) {
			conducts[edge->on].awaited_ns += ns;
			if (is_victim[edge->on] && conducts[edge->on].head != own->head)
				own->delegated_ns += ns;
		} else if (edge->rule == WAIT_LOST) {
			own->lost_ns += ns;
		} else if (wait_rules[edge->rule].sort != SORT_IDLE) {
			own->busy_ns += ns;
		} else {
			*(edge->rule == WAIT_TIMER ? &own->asleep_ns : &own->idle_ns) += ns;
			pause += ns;
			own->naps += edge->rule == WAIT_IDLE &&
			             history_ended_outside(graph->history, step.slice.interval);
			bool is_for_input = edge->rule == WAIT_PACKET ||
			                    edge->rule == WAIT_OUTSIDE ||
			                    (edge->rule == WAIT_REQUEST &&
			                     !query_takes_thread(graph->query, edge->on));
			own->wakeups += is_for_input && !edge->continues;
			own->unasked_ns += is_for_input ? ns : 0;
		}
	}
	own->requests = count_requests(graph, thread);
}

/* The kernel keeps only the first 15 bytes of a name. */
static bool is_launched(const struct graph *graph, const char *command, thread_id leader)
{
	struct slice rest = slice_of(command);
	AUTO_FREE char *path = string_copy(slice_split(&rest, ' '));
	return !strncmp(basename(path), thread_actor(graph->history->trace, leader).comm, 15);
}

static thread_id head_of(const struct graph *graph, const char *command, thread_id thread)
{
	const struct thread_role *roles = graph->roles.of;
	thread_id head = roles[thread].family;
	for (int generation = 0; generation < MAX_GENERATIONS; generation++) {
		thread_id creator = roles[head].creator;
		if (creator == NO_THREAD || roles[creator].is_background)
			break;
		thread_id parent = roles[creator].leader;
		if (!roles[parent].is_new && !is_launched(graph, command, parent))
			break;
		head = parent;
	}
	return head;
}

/* A thread that only ticks sleeps for as long as the work lasts, and delays nothing. */
static void list_busy_roles(const struct crew *crew, const struct conduct *conducts,
                            struct work *work)
{
	const struct graph *graph = crew->graph;
	size_t roles = interner_count(&graph->roles.names);
	AUTO_FREE struct role_sum {
		uint64_t busy_ns, asleep_ns, most_asleep_ns, awaited_ns;
	} *sums = NEW_ARRAY(struct role_sum, roles);
	for (thread_id id = 0; id < graph->history->threads.count; id++) {
		const struct conduct *own = &conducts[id];
		struct role_sum *sum = &sums[graph->roles.of[id].role];
		if (!crew->is_member[id])
			continue;
		sum->busy_ns += own->busy_ns + own->idle_ns;
		sum->asleep_ns += own->asleep_ns;
		sum->awaited_ns = MAX(sum->awaited_ns, own->awaited_ns);
		sum->most_asleep_ns = MAX(sum->most_asleep_ns, own->asleep_ns);
	}
	for (const struct role_sum *sum = sums; sum < sums + roles; sum++)
		if (sum->busy_ns && (has_share(sum->busy_ns, CHANCE_SHARE, sum->asleep_ns) ||
		                     2 * sum->awaited_ns >= sum->most_asleep_ns))
			vec_push(&work->busy_roles,
			         arena_string(&crew->measurements->causes.strings,
			                      crew_role_name(crew, sum - sums)));
}

/* Returns when a whole run ended, or else the end of the window. */
static uint64_t sum_up(const struct crew *crew, const struct conduct *conducts,
                       struct window window, struct work *work)
{
	const struct graph *graph = crew->graph;
	const struct trace *trace = graph->history->trace;
	const struct conduct *busiest = &conducts[crew->head];
	struct window active = {NO_TIME, 0};
	uint64_t serving_ns = 0, delegated_ns = 0, last_busy = 0;
	for (thread_id id = 0; id < graph->history->threads.count; id++) {
		const struct conduct *own = &conducts[id];
		thread_id client = graph->roles.of[id].client;
		if (crew->is_member[id])
			last_busy = MAX(last_busy, own->last_busy);
		if (!crew->is_member[id] || !own->active.to)
			continue;
		active = (struct window){MIN(active.from, own->active.from),
		                         MAX(active.to, own->active.to)};
		busiest = own->busy_ns > busiest->busy_ns ? own : busiest;
		work->busy_ns += own->busy_ns;
		serving_ns += client != NO_THREAD && !crew->is_member[client] ? own->busy_ns : 0;
		work->requests +=
			client == NO_THREAD || !crew->is_member[client] ? own->requests : 0;
		work->served[SIGN_OF_INPUT] += own->wakeups;
		if (!selection_limits_time(graph->query->selection)) {
			work->served[SIGN_OF_ANSWER] +=
				scheduler_thread(trace->scheduler, id)->outside_wakes;
			work->served[SIGN_OF_NEW_THREAD] += graph->roles.of[id].is_new;
		}
		work->unasked_ns += own->unasked_ns;
		work->asked_ns += own->wakeups ? own->busy_ns + own->asleep_ns : 0;
		delegated_ns += own->delegated_ns;
		work->naps += own->naps;
		work->lost_ns += own->lost_ns;
		work->asleep_ns += own->asleep_ns;
		work->running_ns += trace_thread_totals(trace, id).ns[STATE_RUNNING];
	}
	if (!active.to)
		return window.to;
	work->elapsed_ns = active.to - active.from;
	work->is_server = 2 * serving_ns > work->busy_ns;
	work->is_wrapper = delegated_ns > work->busy_ns + work->asleep_ns;
	/* Work that goes on beyond the capture is no quieter at its ends than in between. */
	bool begins = graph->roles.of[crew->head].is_new || work->is_launched ||
	              active.from - window.from >
	                      MAX(LEAST_DELAY_NS, busiest->paused_ns / MAX(busiest->pauses, 1));
	bool ends = scheduler_has_exited(graph->history->trace->scheduler, crew->head) ||
	            window.to - active.to > MAX(SHORTEST_TIMEOUT_NS, 2 * busiest->longest_pause_ns);
	work->is_whole = begins && ends && !selection_limits_time(graph->query->selection);
	return work->is_whole ? last_busy : window.to;
}

static void add_time_after_end(const struct crew *crew, struct window time, struct work *work)
{
	size_t first = work->parts.count;
	SCOPED(blame) blame = {crew->graph, .keeps_own_time = true};
	blame_threads(&blame, crew->is_member, time);
	add_parts(crew, &blame, work);
	for (size_t i = first; i < work->parts.count; i++) {
		work->parts.items[i].is_after_end = true;
		work->ends_asleep |= work->parts.items[i].sort == PART_SLEEP;
	}
}

static void add_work(struct crew *crew, const struct conduct *conducts, struct window window,
                     struct requests *requests)
{
	struct graph *graph = crew->graph;
	struct measurements *all = crew->measurements;
	struct measured_capture *capture = &all->captures.items[all->captures.count - 1];
	struct arena *strings = &all->causes.strings;
	struct work work = {
		arena_copy(strings, interner_key(&graph->roles.names, crew->program)),
		arena_string(strings, thread_actor(graph->history->trace, crew->head).comm),
		.is_launched =
			is_launched(graph, capture->command, crew->head) ||
			(capture->command[0] && !(capture->shows & SHOWS_MACHINE) &&
	                 scheduler_has_exited(graph->history->trace->scheduler, crew->head))};
	uint64_t end = sum_up(crew, conducts, window, &work);
	list_busy_roles(crew, conducts, &work);
	SCOPED(blame) blame = {graph, .keeps_own_time = true, .sums_ordinary = true};
	if (requests) {
		mark_shared_requests(requests, graph->history->threads.count);
		work.requests = requests->list.count;
		VEC_EACH (request, &requests->list)
			blame_request(&blame, request->thread,
			              (struct window){request->start, request->end},
			              request->is_shared, requests->rounding_ns);
	} else {
		blame_threads(&blame, crew->is_member, (struct window){window.from, end});
	}
	add_parts(crew, &blame, &work);
	if (!requests && end < window.to)
		add_time_after_end(crew, (struct window){end, window.to}, &work);
	vec_push(&capture->works, work);
}

/* Stacks say nothing without the kernel's symbols. */
static bool shows_reasons(const struct graph *graph)
{
	bool has_waits = false;
	for (thread_id id = 0; id < graph->history->threads.count; id++)
		VEC_EACH (edge, &graph->threads[id].edges) {
			const struct past_interval *wait = edge_interval(graph, id, edge);
			has_waits |= wait->stack != NO_STACK;
			if (wait->stack && history_reason(graph->history, wait) != REASON_NONE)
				return true;
		}
	return !has_waits && capture_has_stacks(graph->history->trace->info, SWITCH_STACKS);
}

static unsigned what_it_shows(const struct graph *graph)
{
	const struct capture_info *info = graph->history->trace->info;
	unsigned shows = (shows_reasons(graph) ? SHOWS_STACKS : 0) |
	                 (coverage_of(info).wakeups ? SHOWS_WAKERS : 0) |
	                 (info->scope == SCOPE_TASKS ? 0 : SHOWS_MACHINE);
	VEC_EACH (source, &info->sources)
		shows |= (source->kind == EVENT_SAMPLE && source->samples ? SHOWS_SAMPLES : 0) |
		         (source->has_cgroups ? SHOWS_CGROUPS : 0) |
		         (source->kind == EVENT_BLOCK_ISSUE ? SHOWS_DISKS : 0);
	return shows;
}

/* Others that take a CPU leave the work's threads to share the rest, and may never be in front. */
static bool is_crowded_unseen(const struct graph *graph)
{
	const struct trace *trace = graph->history->trace;
	if (!trace->snapshot || trace->info->scope != SCOPE_TASKS)
		return false;
	uint64_t seen_ns = 0;
	for (thread_id id = 0; id < graph->history->threads.count; id++)
		seen_ns += trace_thread_totals(trace, id).ns[STATE_RUNNING];
	const struct snapshot *snapshot = trace->snapshot;
	return trace->info->cpu_count && snapshot->busy_ns > seen_ns &&
	       has_share(snapshot->busy_ns - seen_ns, CROWDED_SHARE_OF_WORK,
	                 trace->info->cpu_count * (snapshot->end - snapshot->start));
}

/* The one work is named as in the first capture, whichever of its programs is the busiest here. */
static void keep_lead(const struct graph *graph, const struct measurements *measurements,
                      struct weighed_id *programs, size_t count)
{
	const struct measured_capture *first = measurements->captures.items;
	for (size_t i = 0; first->works.count && i < count && programs[i].weight; i++)
		if (!strcmp(interner_key(&graph->roles.names, graph->roles.of[programs[i].id].role)
		                    .data,
		            first->works.items[0].name))
			programs[0] = programs[i];
}

void measure_work(struct graph *graph, struct requests *requests, struct measurements *measurements)
{
	const struct trace *trace = graph->history->trace;
	const struct thread_role *roles = graph->roles.of;
	size_t count = graph->history->threads.count;
	struct measured_capture *capture =
		&measurements->captures.items[measurements->captures.count - 1];
	struct window window = {
		MAX(scheduler_start_time(trace->scheduler), graph->query->window.from),
		MIN(scheduler_end_time(trace->scheduler), graph->query->window.to)};
	capture->ns = window.to - MIN(window.from, window.to);
	capture->shows = what_it_shows(graph);
	capture->is_crowded = is_crowded_unseen(graph);
	capture->has_one_work = requests || !(capture->shows & SHOWS_MACHINE) ||
	                        selection_limits_threads(graph->query->selection);

	AUTO_FREE bool *is_victim = requests ? NEW_ARRAY(bool, count) : list_victims(graph);
	for (size_t i = 0; requests && i < requests->list.count; i++)
		is_victim[requests->list.items[i].thread] = true;
	AUTO_FREE struct conduct *conducts = NEW_ARRAY(struct conduct, count);
	AUTO_VEC VEC(struct weighed_id) programs = {0}; /* by role at first; each with a head */
	for (thread_id id = 0; id < count; id++) {
		/* A runtime's own threads count where the program waits for them. */
		is_victim[id] &= !roles[id].is_housekeeper;
		/* A recorder's `sleep` only sets the length of the capture. */
		if (!capture->has_one_work && is_launched(graph, capture->command, id))
			is_victim[id] &= strcmp(thread_actor(trace, id).comm, "sleep") != 0;
		conducts[id].head = head_of(graph, capture->command, id);
	}
	for (thread_id id = 0; id < count; id++) {
		if (!is_victim[id])
			continue;
		observe(graph, is_victim, id, conducts);
		thread_id head = conducts[id].head;
		struct weighed_id *program = vec_slot(&programs, roles[head].role);
		program->id = program->weight ? program->id : head;
		program->weight += conducts[id].busy_ns;
	}
	vec_sort(&programs, heavier_id_first);
	if (capture->has_one_work)
		keep_lead(graph, measurements, programs.items, programs.count);

	AUTO_FREE uint64_t *stalled_ns = NEW_ARRAY(uint64_t, count);
	AUTO_FREE bool *is_member = NEW_ARRAY(bool, count);
	for (size_t i = 0; i < MIN(programs.count, capture->has_one_work ? 1 : MAX_WORKS) &&
	                   programs.items[i].weight;
	     i++) {
		struct crew crew = {graph,
		                    measurements,
		                    is_member,
		                    programs.items[i].id,
		                    roles[programs.items[i].id].role,
		                    capture->has_one_work,
		                    stalled_ns};
		for (thread_id id = 0; id < count; id++)
			is_member[id] =
				is_victim[id] && (capture->has_one_work ||
			                          roles[conducts[id].head].role == crew.program);
		add_work(&crew, conducts, window, requests);
	}
	/* A delay is its outermost waiter's, though the program at its root has it too. */
	VEC_EACH (work, &capture->works) {
		role_id program = interner_find(&graph->roles.names, slice_of(work->name));
		uint64_t ns = 0;
		for (thread_id id = 0; id < count; id++)
			ns += roles[conducts[id].head].role == program ? stalled_ns[id] : 0;
		work->is_server |= 2 * ns > work->busy_ns + work->asleep_ns;
	}
}
