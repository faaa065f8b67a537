#include "analyses/graph/roles.h"

#include <ctype.h>

#include "frames/runtimes.h"
#include "model/thresholds.h"

/* Reused pids may close a circle of parents. */
enum { MAX_GENERATIONS = 8 };

static void append_without_digits(struct buffer *name, const char *comm, const char *instead)
{
	for (; *comm; comm++)
		if (!isdigit((unsigned char)*comm))
			buffer_putc(name, *comm);
		else if (!isdigit((unsigned char)comm[1]))
			buffer_puts(name, instead);
}

char *role_pattern(const char *comm)
{
	struct buffer name = {0};
	append_without_digits(&name, comm, "*");
	return buffer_take(&name);
}

static bool keeps_house(const char *comm)
{
	for (size_t i = 0; i < RUNTIME_COUNT; i++)
		if (starts_with_any_of(comm, runtimes[i].threads))
			return true;
	return false;
}

/* A thread that the capture saw being created begins by waiting for a CPU, with no switch-out. */
static bool was_born(const struct thread_history *past)
{
	const struct past_interval *first = past->intervals.items;
	return past->intervals.count && first->state == STATE_WOKEN && first->is_complete &&
	       first->wait_is_complete && first->task_state == TASK_UNKNOWN;
}

static struct thread_role describe(struct roles *roles, const struct history *history, thread_id id)
{
	const struct thread *thread = scheduler_thread(history->trace->scheduler, id);
	const struct thread_history *past = &history->threads.items[id];
	const char *comm = scheduler_comm(history->trace->scheduler, thread->comm);
	struct thread_totals totals = trace_thread_totals(history->trace, id);
	SCOPED(buffer) name = {0};
	append_without_digits(&name, comm, "");
	bool is_new = was_born(past);
	const char *cgroup = thread_cgroup(history->trace, id);
	return (struct thread_role){
		.cgroup = cgroup && strcmp(cgroup, "/") != 0 ? cgroup : NULL,
		.role = intern(&roles->names, buffer_slice(&name)),
		.pid = thread->pid > 0 ? thread->pid : thread->global_tid,
		.creator =
			is_new ? history_waker(history, past->intervals.items)->thread : NO_THREAD,
		.known_as = program_meaning_of(comm),
		.is_new = is_new,
		.is_background = thread->is_kernel,
		.is_housekeeper = keeps_house(comm),
		.is_starved =
			has_share(states_runnable(totals.ns), STARVED_SHARE, totals_span(&totals)),
		.sibling = NO_THREAD,
		.client = NO_THREAD,
		.process_client = NO_THREAD,
	};
}

static thread_id family_of(const struct roles *roles, const struct history *history, thread_id id)
{
	const struct scheduler *scheduler = history->trace->scheduler;
	uint64_t span = scheduler_end_time(scheduler) - scheduler_start_time(scheduler);
	id = roles->of[id].leader;
	for (int generation = 0; generation < MAX_GENERATIONS; generation++) {
		const struct thread_history *past = &history->threads.items[id];
		thread_id creator = roles->of[id].creator;
		if (creator == NO_THREAD || roles->of[creator].is_background ||
		    past->end - past->start > span / 2)
			break;
		id = roles->of[creator].leader;
	}
	return id;
}

static void find_families(struct roles *roles, const struct history *history)
{
	SCOPED(int_map) children = {0}, usual_parent = {0};
	for (thread_id id = 0; id < history->threads.count; id++) {
		thread_id family = roles->of[id].family = family_of(roles, history, id);
		int_map_add(&children, roles->of[family].program,
		            roles->of[id].leader == id && family != id);
	}
	for (struct thread_role *role = roles->of; role < roles->of + history->threads.count;
	     role++)
		if (int_map_get(&children, roles->of[role->family].program) < LEAST_STORM)
			role->family = role->leader;
		else if (role->family != role->leader)
			int_map_set_id(&usual_parent, role->program, role->family);
	/* The first of a storm were started before the capture, and a few live long. */
	for (thread_id id = 0; id < history->threads.count; id++) {
		thread_id parent = int_map_id(&usual_parent, roles->of[id].program);
		if (parent != NO_THREAD &&
		    (roles->of[id].is_new ? roles->of[id].family == roles->of[id].leader &&
		                                    roles_descends_from(roles, id, parent)
		                          : history->threads.items[id].end <
		                                    scheduler_end_time(history->trace->scheduler)))
			roles->of[id].family = parent;
	}
}

static void find_teams(struct roles *roles, const struct history *history)
{
	SCOPED(int_map) of_program = {0}, of_cgroup = {0}, most = {0};
	const struct scheduler *scheduler = history->trace->scheduler;
	for (thread_id id = 0; id < history->threads.count; id++) {
		uint32_t cgroup = scheduler_thread(scheduler, id)->cgroup;
		uint64_t ns = trace_thread_totals(history->trace, id).ns[STATE_RUNNING],
			 key = pair_key(cgroup, roles->of[roles->of[id].family].program);
		int_map_add(&of_program, key, ns);
		int_map_add(&of_cgroup, cgroup, ns);
		int_map_set(&most, cgroup,
		            MAX(int_map_get(&most, cgroup), int_map_get(&of_program, key)));
	}
	for (thread_id id = 0; id < history->threads.count; id++) {
		uint32_t cgroup = scheduler_thread(scheduler, id)->cgroup;
		roles->of[id].is_in_team =
			!has_share(int_map_get(&most, cgroup), LEADING_PROGRAM_SHARE,
		                   int_map_get(&of_cgroup, cgroup));
	}
}

void roles_init(struct roles *roles, const struct history *history)
{
	const struct trace *trace = history->trace;
	size_t count = history->threads.count;
	*roles = (struct roles){.of = NEW_ARRAY(struct thread_role, count)};
	SCOPED(int_map) places = {0}, crews = {0};
	SCOPED(interner) stems = {0};
	AUTO_VEC VEC(thread_id) leaders = {0};
	for (thread_id id = 0; id < count; id++) {
		roles->of[id] = describe(roles, history, id);
		struct slice name = interner_key(&roles->names, roles->of[id].role);
		name.length = strcspn(name.data, "-_");
		roles->of[id].stem = intern(&stems, name);
		size_t place = int_map_place(&places, roles->of[id].pid);
		if (place == leaders.count ||
		    scheduler_thread(trace->scheduler, id)->tid == roles->of[id].pid)
			*vec_slot(&leaders, place) = id;
	}
	for (thread_id id = 0; id < count; id++) {
		struct thread_role *role = &roles->of[id];
		role->leader = *vec_slot(&leaders, int_map_place(&places, role->pid));
		if (role->leader != id) {
			role->sibling = roles->of[role->leader].sibling;
			roles->of[role->leader].sibling = id;
		}
		role->program = roles->of[role->leader].role;
		role->has_ended = scheduler_has_exited(trace->scheduler, role->leader);
		role->crew = interner_count(&roles->names) +
		             int_map_place(&crews, pair_key(role->role, role->pid));
		const char *program = thread_actor(trace, role->leader).comm;
		role->is_recorder = !strcmp(program, trace->info->recorder) ||
		                    !strcmp(program, OWN_RECORDER_COMM);
		role->is_background |= role->is_recorder;
		int32_t parent = scheduler_thread(trace->scheduler, id)->parent_pid;
		uint32_t place = parent > 0 ? int_map_id(&places, parent) : NO_ID;
		role->parent = place == NO_ID ? NO_THREAD : *vec_slot(&leaders, place);
		/* Without sched_wakeup_new, only the parent's process is known. */
		if (role->is_new && role->creator == NO_THREAD)
			role->creator = role->parent;
	}
	roles->group_count = interner_count(&roles->names) + crews.count;
	find_families(roles, history);
	find_teams(roles, history);
}

void roles_deinit(struct roles *roles)
{
	free(roles->of);
	interner_deinit(&roles->names);
}

bool roles_descends_from(const struct roles *roles, thread_id thread, thread_id ancestor)
{
	for (int generation = 0; generation < MAX_GENERATIONS; generation++) {
		thread = roles->of[roles->of[thread].leader].creator;
		if (thread == NO_THREAD)
			break;
		if (roles->of[thread].pid == roles->of[ancestor].pid)
			return true;
	}
	return false;
}
