#include <stddef.h>

#include "analyses/fold.h"
#include "model/frame_name.h"
#include "site_merge.h"
#include "trace/history.h"

/* All that a wait's lines depend on, but for the state. It has no padding, being a key. */
struct wait_site {
	thread_id thread;
	comm_id comm;
	stack_id stack;
	enum task_state task_state;
	/* The rest is left out of the key unless wakers or causes are shown. */
	struct waker waker;
	struct site_cause {
		uint32_t suspicion;
		enum throttle_evidence evidence;
		comm_id occupant; /* NO_ID if nobody is known to have been in front */
		uint32_t may_be_throttling;
	} cause;
};

/* Nanoseconds by state; or the number of waits, each under its first state. */
struct wait_amounts {
	uint64_t of[STATE_COUNT];
};

/* The sites of a thread's latest plain waits, which spare most of them a search. */
enum { RECENT_SITES = 4 };
struct recent_sites {
	struct recent_site {
		stack_id stack;
		comm_id comm;
		enum task_state task_state;
		uint32_t site;
	} by_stack[RECENT_SITES];
};

void wait_fold_deinit(struct wait_fold *fold)
{
	interner_deinit(&fold->sites);
	vec_deinit(&fold->amounts);
	vec_deinit(&fold->recent);
}

static void settle_stack(struct stacks *stacks, void *key)
{
	struct wait_site *site = key;
	site->stack = stacks_settled(stacks, site->stack);
}

static void settle_with_waker(struct stacks *stacks, void *key)
{
	struct wait_site *site = key;
	settle_stack(stacks, site);
	site->waker.stack = stacks_settled(stacks, site->waker.stack);
}

/* An amount is added a few waits later, when its site has come from memory. */
static void add_later(struct wait_fold *fold, struct late_amount amount)
{
	struct late_amount *due = &fold->late[fold->late_count++ % LATE_AMOUNTS];
	if (due->amount)
		fold->amounts.items[due->site].of[due->state] += due->amount;
	if (amount.amount)
		__builtin_prefetch(&vec_slot(&fold->amounts, amount.site)->of[amount.state]);
	*due = amount;
}

static void add_late_amounts(struct wait_fold *fold)
{
	for (int i = 0; i < LATE_AMOUNTS; i++)
		add_later(fold, (struct late_amount){0});
}

static uint32_t find_site(struct wait_fold *fold, const struct interval *interval,
                          struct site_cause cause)
{
	if (stacks_have_deferred(fold->trace->stacks))
		add_late_amounts(fold);
	fold->amounts.count =
		site_merge(&fold->sites, &fold->merged_count, (uint64_t *)fold->amounts.items,
	                   STATE_COUNT, fold->trace->stacks,
	                   fold->settings->shows_wakers ? settle_with_waker : settle_stack);
	struct wait_site site = {
		.thread = fold->keeps_threads_apart ? interval->thread : NO_THREAD,
		.comm = interval->comm,
		.stack = interval->stack,
		.task_state = interval->task_state,
		.waker = fold->settings->shows_wakers ? interval->waker : (struct waker){0},
		.cause = cause,
	};
	if (!fold->keeps_threads_apart)
		site.waker.thread = NO_THREAD;
	size_t length = fold->settings->shows_wakers || fold->settings->shows_causes
	                        ? sizeof site
	                        : offsetof(struct wait_site, waker);
	return intern(&fold->sites, (struct slice){(const char *)&site, length});
}

static uint32_t find_plain_site(struct wait_fold *fold, const struct interval *interval)
{
	/* Sites with deferred stacks are numbered afresh from time to time. */
	if (interval->stack == NO_STACK || fold->settings->shows_wakers ||
	    stacks_have_deferred(fold->trace->stacks))
		return find_site(fold, interval, (struct site_cause){0});
	struct recent_site *recent = &vec_slot(&fold->recent, interval->thread)
	                                      ->by_stack[scatter(interval->stack) % RECENT_SITES];
	if (recent->stack != interval->stack || recent->comm != interval->comm ||
	    recent->task_state != interval->task_state)
		*recent =
			(struct recent_site){interval->stack, interval->comm, interval->task_state,
		                             find_site(fold, interval, (struct site_cause){0})};
	return recent->site;
}

struct dividing {
	struct wait_fold *fold;
	const struct interval *interval;
};

static void add_share(void *context, const struct runnable_share *share)
{
	const struct dividing *dividing = context;
	struct wait_fold *fold = dividing->fold;
	struct site_cause cause = {share->suspicion, share->evidence, NO_ID,
	                           share->may_be_throttling};
	if (share->occupant != NO_THREAD)
		cause.occupant = scheduler_thread(fold->trace->scheduler, share->occupant)->comm;
	uint32_t site = find_site(fold, dividing->interval, cause);
	vec_slot(&fold->amounts, site)->of[dividing->interval->state] += share->end - share->start;
}

static bool drops_as_idle(struct wait_fold *fold, const struct interval *interval, uint64_t ns)
{
	struct history_cursor cursor = history_seek(fold->trace->history, interval->thread,
	                                            interval->start, interval->end);
	struct time_slice slice;
	bool is_idle = history_next(&cursor, &slice) && graph_is_idle(fold->graph, &slice);
	if (trace_selects_thread(fold->trace, interval->thread)) {
		fold->total_ns += ns;
		fold->idle_ns += is_idle ? ns : 0;
	}
	return is_idle;
}

static void add_interval(void *context, const struct interval *interval)
{
	struct wait_fold *fold = context;
	if (interval->state == STATE_RUNNING)
		return;
	if (interval->begins_wait)
		fold->site = NO_ID;
	uint64_t ns = trace_clip_interval(fold->trace, interval);
	if (!ns || !trace_keeps_wait(fold->trace, interval) ||
	    (fold->graph && drops_as_idle(fold, interval, ns)))
		return;

	if (fold->settings->shows_causes && state_is_runnable(interval->state)) {
		struct queued_time queued = queued_time_of(interval);
		cpu_log_divide(fold->trace->cpus, &queued,
		               (struct window){fold->trace->from, fold->trace->to}, add_share,
		               &(struct dividing){fold, interval});
		return;
	}
	bool is_new_wait = fold->site == NO_ID;
	if (is_new_wait)
		fold->site = find_plain_site(fold, interval);
	add_later(fold,
	          (struct late_amount){fold->site, interval->state,
	                               fold->settings->weight == FOLD_TIME ? ns : is_new_wait});
}

/* Idleness, and some wakers, are known only once the history is complete. */
static bool reads_history(const struct wait_fold *fold)
{
	return (fold->settings->shows_wakers || fold->settings->omits_idle) && fold->trace->history;
}

void wait_fold_observe(struct wait_fold *fold)
{
	trace_expect_items(fold->trace, &fold->recent);
	if (!reads_history(fold))
		trace_observe(fold->trace,
		              (struct observer){.on_interval = add_interval, .context = fold});
}

/* As in bcc's offwaketime, the waker's stack stands on its head above the sleeper's. */
static void push_waker(struct line_builder *builder, const struct waker *waker)
{
	line_push_text(builder, WAKER_SEPARATOR);
	size_t first = builder->names.count;
	if (waker_is_thread(waker->kind)) {
		enum root_frame root = builder->style.root;
		builder->style.root = root == ROOT_NONE ? ROOT_COMM : root;
		line_push_thread(builder, waker->thread, waker->comm);
		builder->style.root = root;
		line_push_stack(builder, line_resolve(builder, waker->stack));
	} else if (waker->kind == WAKER_INTERRUPT) {
		struct frames kernel = stacks_resolve_kernel(builder->trace->stacks, waker->stack);
		line_push_text(builder, "[interrupt]");
		line_push_stack(builder, (struct stack){.kernel = interrupt_frames(kernel)});
	} else {
		line_push_text(builder, "[unknown]");
	}

	uint32_t *names = builder->names.items;
	for (size_t last = builder->names.count - 1; first < last; first++, last--) {
		uint32_t name = names[first];
		names[first] = names[last];
		names[last] = name;
	}
}

static void push_cause(struct wait_fold *fold, struct line_builder *builder,
                       struct site_cause cause, uint64_t ns)
{
	struct runnable_share share = {
		.cause = cause.evidence ? RUNNABLE_THROTTLED : RUNNABLE_UNKNOWN,
		.occupant = cause.occupant == NO_ID ? NO_THREAD : 0,
		.may_be_throttling = cause.may_be_throttling,
		.suspicion = cause.suspicion,
	};
	cpu_log_settle(fold->trace->cpus, &share);
	runnable_split_add(&fold->runnable, &share, ns);
	line_push_cause(builder, &share, cause.occupant);
}

static void add_lines(struct wait_fold *fold, struct line_builder *builder,
                      const struct wait_site *site, const struct wait_amounts *amounts)
{
	const struct fold_settings *settings = fold->settings;
	bool is_time = settings->weight == FOLD_TIME;
	builder->names.count = 0;
	line_push_thread(builder, site->thread, site->comm);
	line_push_stack(builder, line_resolve(builder, site->stack));
	size_t depth = builder->names.count;

	for (enum thread_state state = 0; state < STATE_COUNT; state++) {
		uint64_t amount = amounts->of[state];
		if (!amount)
			continue;
		builder->names.count = depth;
		if (is_time && !settings->omits_state)
			line_push_state(builder, state,
			                trace_reason(fold->trace, site->stack, site->task_state));
		if (settings->shows_causes && state_is_runnable(state))
			push_cause(fold, builder, site->cause, amount);
		bool has_waker = state == STATE_BLOCKED || (state_may_be_blocked(state) &&
		                                            site->waker.kind == WAKER_CHILD_EXIT);
		if (settings->shows_wakers && has_waker) {
			push_waker(builder, &site->waker);
			if (waker_is_thread(site->waker.kind))
				stacks_account(fold->trace->stacks, site->waker.stack, amount);
		}
		line_add(builder, is_time ? weight_of_ns(amount) : amount * WEIGHT_ONE);
		stacks_account(fold->trace->stacks, site->stack, amount);
	}
}

/* Without a history, only the plainest idleness shows: the kernel's, the recorder's, event loops'.
 */
static void guess_idleness(struct wait_fold *fold)
{
	struct trace *trace = fold->trace;
	uint64_t background_ns = 0, polling_ns = 0;
	for (thread_id id = 0; id < scheduler_thread_count(trace->scheduler); id++) {
		if (scheduler_thread(trace->scheduler, id)->is_kernel)
			background_ns += trace_thread_totals(trace, id).ns[STATE_BLOCKED];
	}
	for (uint32_t id = 0; id < fold->amounts.count; id++) {
		const struct wait_site *site = (const void *)interner_key(&fold->sites, id).data;
		enum wait_reason reason = trace_reason(trace, site->stack, site->task_state);
		if (reason == REASON_POLL || reason == REASON_SIGNAL ||
		    !strcmp(scheduler_comm(trace->scheduler, site->comm), trace->info->recorder))
			polling_ns += fold->amounts.items[id].of[STATE_BLOCKED];
	}
	struct thread_totals totals = trace_selected_totals(trace);
	fold->total_ns = totals_off_cpu(&totals);
	fold->idle_ns = background_ns ? background_ns + polling_ns : 0;
}

struct error *wait_fold_finish(struct wait_fold *fold, struct line_builder *builder)
{
	if (fold->settings->weight == FOLD_COUNT && trace_selected_totals(fold->trace).undated_ns)
		return error_needing(NEED_DATED_WAITS,
		                     error_new("%s: keeps totals, so its waits cannot be counted",
		                               fold->trace->info->name));

	if (reads_history(fold))
		history_replay(fold->trace->history, add_interval, fold);
	add_late_amounts(fold);
	if (fold->settings->weight == FOLD_COUNT)
		stacks_set_unit(fold->trace->stacks, "waits");
	for (uint32_t id = 0; id < fold->amounts.count; id++) {
		struct slice key = interner_key(&fold->sites, id);
		struct wait_site site = {0};
		memcpy(&site, key.data, key.length);
		if (site.thread == NO_THREAD || trace_selects_thread(fold->trace, site.thread))
			add_lines(fold, builder, &site, &fold->amounts.items[id]);
	}
	if (!fold->graph && fold->settings->weight == FOLD_TIME &&
	    !selection_limits_anything(fold->trace->selection))
		guess_idleness(fold);
	if (fold->settings->shows_causes)
		cpu_log_advise(fold->trace->cpus, &fold->runnable, fold->trace->findings);
	return NULL;
}
