#include "trace/selection.h"

static void patterns_deinit(struct pattern_list *patterns)
{
	VEC_EACH (pattern, &patterns->list)
		regex_destroy(*pattern);
	vec_deinit(&patterns->list);
}

/* `text` may be NULL. */
static bool passes(const struct pattern_list *patterns, const char *text)
{
	VEC_EACH (pattern, &patterns->list)
		if (text && regex_matches(*pattern, text))
			return true;
	return !patterns->list.count;
}

void selection_deinit(struct selection *selection)
{
	vec_deinit(&selection->pids.ids);
	vec_deinit(&selection->tids.ids);
	patterns_deinit(&selection->comm);
	patterns_deinit(&selection->cgroup);
	*selection = (struct selection){0};
}

bool selection_limits_threads(const struct selection *selection)
{
	return selection->pids.ids.count || selection->tids.ids.count ||
	       selection->comm.list.count || selection->cgroup.list.count || selection->user_only ||
	       selection->kernel_only;
}

bool selection_limits_time(const struct selection *selection)
{
	return selection->time.from.is_set || selection->time.to.is_set;
}

bool selection_limits_waits(const struct selection *selection)
{
	return selection->states || selection->task_states || selection->reasons ||
	       selection->excluded_reasons || selection->min_wait_ns || selection->max_wait.is_set;
}

static bool has_id(const struct id_list *list, int32_t id)
{
	VEC_EACH (listed, &list->ids)
		if (*listed == id)
			return true;
	return false;
}

bool selection_takes_thread(const struct selection *selection, const struct thread *thread,
                            const char *comm, const char *cgroup)
{
	if ((selection->pids.ids.count || selection->tids.ids.count) &&
	    !has_id(&selection->pids, thread->pid) && !has_id(&selection->tids, thread->tid))
		return false;
	if (thread->is_kernel ? selection->user_only : selection->kernel_only)
		return false;
	return passes(&selection->comm, comm) && passes(&selection->cgroup, cgroup);
}

bool selection_takes_wait(const struct selection *selection, enum thread_state state,
                          uint64_t wait_ns)
{
	return (!selection->states || selection->states & STATE_BIT(state)) &&
	       wait_ns >= selection->min_wait_ns &&
	       (!selection->max_wait.is_set || wait_ns <= selection->max_wait.ns);
}

bool selection_takes_reason(const struct selection *selection, enum wait_reason reason)
{
	return (!selection->reasons || selection->reasons >> reason & 1) &&
	       !(selection->excluded_reasons >> reason & 1);
}
