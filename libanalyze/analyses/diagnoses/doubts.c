/* An all-clear is earned. This says what stands in its way, and which recording would settle that.
 */
#include "examination.h"
#include "parked.h"
#include "sched/coverage.h"
#include "trace/cpus/cpu_log.h"
#include "trace/sleepers.h"

/* It keeps a search linear in the victims. */
enum { MOST_TRIES = 64 };

static void append_thread(struct buffer *text, const struct trace *trace, thread_id thread)
{
	struct actor actor = thread_actor(trace, thread);
	text_append_printable(text, slice_of(actor.comm));
	buffer_printf(text, " (tid %d)", actor.tid);
}

/* The unknown time of one rule. */
struct doubt {
	uint64_t all_ns, notable_ns;
	const struct loss *worst;
};

/* The socket's other end and the thread there, as far as they are known. */
static void append_peer(struct buffer *text, struct graph *graph, const struct loss *loss)
{
	struct trace *trace = graph->history->trace;
	const struct edge *edge = graph_edge_at(graph, loss->thread, loss->worst.to - 1);
	struct snapshot_hold hold = {0};
	thread_id holder;
	if (edge && trace_find_hold(trace, loss->thread, edge->start, edge->end, &hold, &holder) &&
	    hold.file && *hold.file->remote) {
		text_append_printable(text, slice_of(hold.file->remote));
		buffer_puts(text, edge->on == NO_THREAD ? "" : " of ");
	}
	if (edge && edge->on != NO_THREAD)
		append_thread(text, trace, edge->on);
	else if (!hold.file || !*hold.file->remote)
		buffer_puts(text, "its peer");
}

/* $w is the thread with the longest wait, $p its peer, $l that wait's length, and $s the sum. */
static const struct wording {
	const char *id, *fix, *message;
} wordings[WAIT_RULE_COUNT] = {
	[WAIT_UNANSWERED] = {"unanswered-requests",
                             "record until the answer comes, or ask the server who holds its locks",
                             "$p had not answered $w after $l, when the capture ended. It may be "
                             "waiting for a lock, or the request may be a long poll"},
	[WAIT_FALLEN_SILENT] = {"unanswered-requests",
                                "take a dump of the server's threads while it lasts",
                                "$p answered nobody for the last $s, though $w went on asking: it "
                                "may be hung, or waiting for a lock"},
	[WAIT_MAYBE_TIMED_OUT] =
		{"possible-timeouts",
                 "look for timeouts in its log, or watch its sockets with ss -tuap",
                 "$w waited on one descriptor until its timer ran out, for $s in "
                 "all: it may be a periodic job, or its calls may get no answer"},
	[WAIT_UNREAD] = {"unread-output",
                         "find who has the other end (lsof, ss -p), and why it does not read",
                         "$w waited $l to write to a full pipe, socket or terminal, and no reader "
                         "was seen to make room"},
	[WAIT_NO_PARTNER] = {"unopened-pipe", "start the program that should open the other end",
                             "$w waited throughout to open a named pipe: it is hung, unless it "
                             "serves whoever opens that next"},
	[WAIT_UNDIRECTED] = {"unknown-direction",
                             "find which of the two listens (ss -lxtp); the FILE.snapshot that "
                             "trace-record writes beside a capture usually shows it",
                             "$w waited $l for $p, which was busy or held up meanwhile: that "
                             "is a stall if it is the client, which the capture does not show"},
	[WAIT_BROKERED] =
		{"brokered-waits", "ask the broker how many jobs are in its queue",
                 "$w waited $l at a broker for a message from $p, which was busy all that time: it "
                 "is idle if the message is a job, and stood in a queue if it is a result"},
	[WAIT_PILED_UP] =
		{"piled-up-threads", "take a dump of the program's threads while it lasts",
                 "$w and others were each started for a connection, and then slept for up "
                 "to $l without answering: they may be hung, and their callers time out"},
	[WAIT_SEMAPHORE] = {"unexplained-semaphore",
                            "list them with ipcs -s; ipcs -s -i ID shows who took one last",
                            "$w waited $l for a System V semaphore, and did not get it: that is a "
                            "hang if it is a lock"},
	[WAIT_UNINTERRUPTIBLE] = {"unexplained-waits", NULL,
                                  "$s of uninterruptible waiting has no known reason: it may be "
                                  "for a disk, memory or a kernel lock"},
	[WAIT_LOST] = {"uncertain-time", NULL,
                       "what $w and others did for $s is not in the capture"},
	[WAIT_UNKNOWN] = {"unknown-waits", "offcpu-fold --reason none shows their stacks",
                          "$s of waiting, as by $w, is in kernel code whose purpose is not known"},
};

static void report_doubt(struct graph *graph, enum wait_rule rule, const struct doubt *doubt)
{
	struct trace *trace = graph->history->trace;
	const struct wording *wording = &wordings[rule];
	SCOPED(buffer) text = {0};
	for (const char *c = wording->message; *c; c++) {
		if (*c != '$')
			buffer_putc(&text, *c);
		else if (*++c == 'w')
			append_thread(&text, trace, doubt->worst->thread);
		else if (*c == 'p')
			append_peer(&text, graph, doubt->worst);
		else
			buffer_puts(&text, format_duration(*c == 'l' ? doubt->worst->worst_ns
			                                             : doubt->notable_ns)
			                           .text);
	}
	if (rule == WAIT_UNINTERRUPTIBLE && !capture_has_stacks(trace->info, SWITCH_STACKS))
		findings_need(trace->findings, wording->id, NEED_STACKS, "%s", text.data);
	else
		findings_add(trace->findings, wording->id, wording->fix, "%s", text.data);
}

static void weigh_doubts(struct examination *examination, struct doubt doubts[WAIT_RULE_COUNT])
{
	VEC_EACH (cause, &examination->blame.causes) {
		if (cause->key.kind != CAUSE_UNKNOWN)
			continue;
		struct doubt *doubt = &doubts[cause->key.rule];
		AUTO_VEC struct loss_list notable = {0};
		keep_notable(examination, cause->losses.items, cause->losses.count, &notable);
		doubt->all_ns += cause->ns;
		VEC_EACH (index, &notable.losses) {
			const struct loss *loss = &examination->blame.losses.items[*index];
			doubt->notable_ns += loss->ns;
			doubt->worst = !doubt->worst || loss->worst_ns > doubt->worst->worst_ns
			                       ? loss
			                       : doubt->worst;
		}
	}
}

/* Whether one of the first victim's long waits began while no other victim waited. */
static bool was_served_alone(struct graph *graph, const struct diagnosis *diagnosis)
{
	const struct victim *first = diagnosis->victims.items;
	size_t tries = 0;
	VEC_EACH (edge, &graph->threads[first->thread].edges) {
		if (wait_rules[edge->rule].kind != CAUSE_DEPENDENCY || edge->is_shared ||
		    !has_share(edge->end - edge->start, MOST_SHARE,
		               diagnosis->worst.victim.delay_ns))
			continue;
		bool is_alone = true;
		VEC_EACH (other, &diagnosis->victims) {
			const struct edge *then = graph_edge_at(graph, other->thread, edge->start);
			is_alone &=
				other == first || !then || wait_rules[then->rule].sort == SORT_IDLE;
		}
		if (is_alone || ++tries == MOST_TRIES)
			return is_alone;
	}
	return false;
}

/*
 * Tasks may queue for a lock while their server is asleep. They do not if each request takes the
 * same short time, even with none in front of it.
 */
static bool may_hide_queue(struct graph *graph, const struct diagnosis *diagnosis)
{
	const struct cause *cause = &diagnosis->cause;
	uint64_t worst_ns = diagnosis->worst.victim.delay_ns;
	if (cause->kind != CAUSE_DEPENDENCY || cause->is_of_children ||
	    cause->rule == WAIT_RUNNING || worst_ns < LONG_QUEUE_NS)
		return false;
	return worst_ns >= NOTABLE_WAIT_NS ||
	       !has_share(cause->delay_ns, MOST_SHARE, cause->count * worst_ns) ||
	       !was_served_alone(graph, diagnosis);
}

/* Tasks forbid an all-clear in a program that was asked about, or that a client waits for. */
static bool add_hidden_tasks(struct graph *graph, const struct diagnosis *listed, size_t count)
{
	struct trace *trace = graph->history->trace;
	SCOPED(int_map) awaited = {0};
	for (size_t i = 0; i < count; i++) {
		if (!may_hide_queue(graph, &listed[i]))
			continue;
		int_map_set(&awaited, listed[i].cause.culprit.activity.actor.pid, true);
		VEC_EACH (via, &listed[i].via)
			int_map_add(&awaited, via->actor.pid,
			            graph->roles.of[via->thread].has_event_loop);
	}
	if (awaited.count && add_task_runners(graph->query, &awaited, trace->findings))
		return true;
	return add_task_runners(graph->query, NULL, trace->findings) &&
	       (trace->info->scope == SCOPE_TASKS ||
	        selection_limits_threads(graph->query->selection));
}

/* Whether most of a thread's waits for an answer were far shorter than `ns`. */
static bool usually_waits_less(const struct graph *graph, thread_id thread, uint64_t ns)
{
	int64_t excess = 0;
	uint64_t start = 0;
	bool is_call = false;
	VEC_EACH (edge, &graph->threads[thread].edges) {
		start = edge->continues ? start : edge->start;
		is_call = (edge->continues && is_call) ||
		          wait_rules[edge->rule].kind == CAUSE_DEPENDENCY;
		if (is_call && (edge == graph_last_edge(graph, thread) || !edge[1].continues))
			excess += (edge->end - start) * FAR_MORE < ns ? 1 : -1;
	}
	return excess > 0;
}

/* A broker that is awake for its own timer gets its message without a wakeup. */
static bool is_long_poll(const struct graph *graph, const struct cause *cause)
{
	return cause->rule == WAIT_DEFERRED &&
	       roles_is_broker(&graph->roles, cause->culprit.thread);
}

/* A call that was dropped leaves no event, so the server may have given up on one. */
static bool add_timed_answer(struct graph *graph, const struct diagnosis *listed, size_t count)
{
	struct trace *trace = graph->history->trace;
	for (size_t i = 0; i < count; i++) {
		const struct cause *cause = &listed[i].cause;
		if (cause->rule != WAIT_DEFERRED || cause->culprit.thread == NO_THREAD ||
		    is_long_poll(graph, cause) || listed[i].worst.victim.delay_ns < SILENCE_NS)
			continue;
		SCOPED(buffer) name = {0};
		append_thread(&name, trace, cause->culprit.thread);
		const struct wording *wording = &wordings[WAIT_MAYBE_TIMED_OUT];
		findings_add(trace->findings, wording->id, wording->fix,
		             "%s answered after %s, when its own timer ran out: it may be slow by "
		             "design, or have given up on a call",
		             name.data, format_duration(listed[i].worst.victim.delay_ns).text);
		return true;
	}
	return false;
}

/* A costly request looks just like one that met a stall for which there is no rule. */
static bool add_slow_answer(struct examination *examination, const struct diagnosis *listed,
                            size_t count)
{
	const struct loss *queued = examination->dismissed;
	struct victim slowest = {.thread = queued ? queued->thread : NO_THREAD,
	                         .delay_ns = queued ? queued->worst_ns : 0};
	for (size_t i = 0; i < count; i++) {
		const struct victim *worst = &listed[i].worst.victim;
		if (cause_is_stall(listed[i].cause.kind))
			return false;
		if (!listed[i].cause.is_of_children &&
		    !is_long_poll(examination->graph, &listed[i].cause) &&
		    worst->delay_ns >= MAX(slowest.delay_ns, NOTABLE_WAIT_NS) &&
		    usually_waits_less(examination->graph, worst->thread, worst->delay_ns))
			slowest = *worst;
	}
	if (slowest.thread == NO_THREAD)
		return false;
	struct trace *trace = examination->graph->history->trace;
	SCOPED(buffer) name = {0};
	append_thread(&name, trace, slowest.thread);
	findings_add(trace->findings, "slow-answers",
	             "see in the server's log which requests were slow; request-report takes it",
	             "%s waited %s for an answer that was not like the others: it may have been a "
	             "costly request, or have met a queue, a lock or a retry inside the server",
	             name.data, format_duration(slowest.delay_ns).text);
	return true;
}

static unsigned unchecked_kinds(const struct examination *examination)
{
	const struct trace *trace = examination->graph->history->trace;
	unsigned insights = cpu_log_insights(trace->cpus), kinds = 0;
	bool has_wakeups = coverage_of(trace->info).wakeups;
	bool lacks_reasons = examination->has_waits && !examination->has_reasons;
	if (lacks_reasons)
		kinds |= 1u << CAUSE_DISK | 1u << CAUSE_MEMORY | 1u << CAUSE_BACKPRESSURE |
		         1u << CAUSE_TIMEOUT;
	if (!has_wakeups || (lacks_reasons && !lock_index_count(examination->graph->locks)))
		kinds |= 1u << CAUSE_LOCK | 1u << CAUSE_HANG | 1u << CAUSE_PRIORITY_INVERSION |
		         1u << CAUSE_PAUSE;
	if (!has_wakeups)
		kinds |= 1u << CAUSE_DEPENDENCY | 1u << CAUSE_QUEUE | 1u << CAUSE_STRAGGLER;
	if (!(insights & TELLS_BUSY_THROTTLING))
		kinds |= 1u << CAUSE_THROTTLED;
	if (!(insights & TELLS_IDLE_CPUS))
		kinds |= 1u << CAUSE_PINNED;
	if (!(insights & TELLS_THROTTLING))
		kinds |= 1u << CAUSE_CPU_CONTENTION;
	if (!(insights & (TELLS_INTERRUPTS | TELLS_SAMPLED_INTERRUPTS)))
		kinds |= 1u << CAUSE_INTERRUPTS;
	return kinds;
}

/* What a listed cause leaves open. */
static void add_limits_of(struct examination *examination, const struct cause *cause)
{
	struct trace *trace = examination->graph->history->trace;
	if (cause->kind == CAUSE_CPU_CONTENTION && cause->culprit.thread == NO_THREAD &&
	    trace->info->scope != SCOPE_SYSTEM)
		findings_need(trace->findings, "unknown-occupants", NEED_WHOLE_MACHINE,
		              "other programs were not recorded, so who had the CPU is not known");
	if (cause->may_be_throttling)
		cpu_log_advise(trace->cpus,
		               &(struct runnable_split){.maybe_throttled_ns = cause->delay_ns},
		               trace->findings);
	if ((cause->rule == WAIT_DISK || cause->rule == WAIT_SYNC) &&
	    !examination->graph->history->requests.count)
		findings_need(trace->findings, "unknown-disk-load",
		              NEED_BLOCK_IO | NEED_WHOLE_MACHINE,
		              "the disk's requests were not recorded, so a slow disk, a neighbour "
		              "that fills it and "
		              "a cgroup's I/O limit look alike");
	if (cause->kind == CAUSE_TIMEOUT && cause->rule != WAIT_BACKOFF &&
	    !rule_is_of_connects(cause->rule) && examination->capture.silent_threads)
		findings_add(trace->findings, "silent-server",
		             "record with trace-record while it lasts: its snapshot shows what "
		             "silent threads wait for",
		             "whoever should have answered left no event: it may be on another "
		             "machine, or "
		             "stopped or hung since before the capture");
}

/* Whether no program had work, or answered or fed another. An idle machine looks like a hung one.
 */
static bool stands_still(const struct examination *examination)
{
	const struct graph *graph = examination->graph;
	const struct examined_capture *capture = &examination->capture;
	const struct thread_role *roles = graph->roles.of;
	for (thread_id id = 0; id < graph->history->threads.count; id++) {
		if (has_share(examination->working_ns[roles[id].role], MINOR_SHARE,
		              capture->end - capture->start))
			return false;
		unsigned sent = 0;
		VEC_EACH (message, &graph->threads[id].messages)
			if (message->is_reply ||
			    (roles[message->to].pid != roles[id].pid &&
			     !graph_is_client(graph, id, message->to) && ++sent == LEAST_REQUESTS))
				return false;
	}
	return !graph->history->trace->snapshot;
}

/* In a recording or a selection of a few programs, or on a machine that stands still. */
static bool is_mostly_silent(const struct examination *examination)
{
	const struct graph *graph = examination->graph;
	bool minds_all = stands_still(examination);
	int64_t excess = 0;
	for (thread_id id = 0; id < graph->history->threads.count; id++)
		if (examination->is_victim[id] && (minds_all || graph_is_asked_about(graph, id)) &&
		    !graph->roles.of[id].is_housekeeper)
			excess += graph->history->threads.items[id].intervals.count ? -1 : 1;
	return excess > 0;
}

void add_doubts(struct examination *examination, const struct diagnosis *listed, size_t count)
{
	struct trace *trace = examination->graph->history->trace;
	struct examined_capture *capture = &examination->capture;
	for (size_t i = 0; i < count; i++)
		add_limits_of(examination, &listed[i].cause);
	if (examination->has_stacks && !examination->has_reasons)
		findings_add(trace->findings, "unresolved-symbols",
		             "give --kallsyms, a copy of that machine's /proc/kallsyms, or --pack",
		             "no kernel frame says why a thread waited, so disks, locks and "
		             "replies over sockets cannot be seen");
	struct doubt doubts[WAIT_RULE_COUNT] = {0};
	weigh_doubts(examination, doubts);
	for (int rule = 0; rule < WAIT_RULE_COUNT; rule++) {
		if (rule == WAIT_LOST && !has_share(capture->uncertain_ns, NOTABLE_SHARE_OF_WORK,
		                                    capture->end - capture->start))
			continue;
		if (!doubts[rule].worst || !wordings[rule].id)
			continue;
		/* Without kernel names, every wait is unknown, as was said above. */
		if (rule != WAIT_UNKNOWN || examination->has_reasons)
			report_doubt(examination->graph, rule, &doubts[rule]);
		capture->has_doubt = true;
	}
	capture->unexplained_ns = doubts[WAIT_UNINTERRUPTIBLE].notable_ns;
	capture->has_doubt |= doubts[WAIT_FUTEX].worst &&
	                      add_unexplained_futexes(examination->graph->locks,
	                                              examination->graph->query, trace->findings);
	capture->has_doubt |= add_hidden_tasks(examination->graph, listed, count);
	capture->has_doubt |= add_timed_answer(examination->graph, listed, count);
	capture->has_doubt |= add_slow_answer(examination, listed, count);
	if (!count && doubts[WAIT_OUTSIDE].worst) {
		findings_need(
			trace->findings, "unrecorded-peers", NEED_WHOLE_MACHINE,
			"%s of waiting counts as idle, but what ended it was not recorded: it "
			"may have been for a slow server, or for another process's lock",
			format_duration(doubts[WAIT_OUTSIDE].all_ns).text);
		capture->has_doubt = true;
	}
	capture->has_doubt |= add_parked_threads(examination->graph);
	bool is_empty = !capture->threads || examination->window.from == examination->window.to;
	if (is_empty || (!count && is_mostly_silent(examination))) {
		findings_add(
			trace->findings, "silent-threads",
			trace->snapshot
				? "record as root, so that the snapshot can see them"
				: "record with trace-record while it lasts, and keep FILE.snapshot "
				  "beside the capture: it shows what silent threads wait for",
			"%s of the threads ran or woke: %s idle or hung, or other processes do the "
			"work",
			is_empty ? "none" : "few", is_empty ? "they are" : "the rest are");
		capture->has_doubt = true;
	}
	cpu_log_advise(trace->cpus, &(struct runnable_split){0}, trace->findings);
	capture->unchecked = unchecked_kinds(examination);
}
