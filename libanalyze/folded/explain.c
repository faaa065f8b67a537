#include "explain.h"

#include <math.h>

#include "frames/kernel_paths.h"

/* How many times a callee's growth a caller needs, to be charged in its place. */
#define CLEARLY_MORE 1.5

struct frame_traits {
	weight volume; /* both sides' totals */
	double growth; /* the logarithm of after over before; infinite if new or gone */
	bool is_code, begins_kernel, is_switch, may_wait;
	bool begins_kernel_thread, gives_cause;
};

/* A state that is not just blocked or idle, or a routine that waits for a device or a lock. */
static bool gives_cause(const struct name_info *name)
{
	if (name->kind != NAME_STATE)
		return name_marks(name->label) & MARK_STALL;
	if (name->state == STATE_RUNNING || name->state == STATE_WOKEN ||
	    name->state == STATE_PREEMPTED)
		return true;
	return memchr(name->label.data, ':', name->label.length) &&
	       !slice_ends_with(name->label, ":idle]");
}

struct explainer explainer_create(const struct name_info *names, const struct frame_change *frames,
                                  size_t count)
{
	struct frame_traits *traits = NEW_ARRAY(struct frame_traits, count);
	for (size_t id = 0; id < count; id++) {
		const struct name_info *name = &names[id];
		unsigned roles = name_roles(name);
		struct change total = frames ? frames[id].total : (struct change){0};
		weight before = total.mean[COLUMN_BEFORE], after = total.mean[COLUMN_AFTER];
		traits[id] = (struct frame_traits){
			.volume = before + after,
			.growth = change_is_real(&total) ? log((double)after) - log((double)before)
		                                         : 0,
			.is_code = names_code(name),
			.begins_kernel = roles & ROLE_BEGINS_KERNEL,
			.is_switch = roles & ROLE_SWITCHES,
			.may_wait = roles & ROLE_MAY_WAIT,
			.begins_kernel_thread = name_marks(name->label) & MARK_KTHREAD,
			.gives_cause = gives_cause(name),
		};
	}
	return (struct explainer){names, traits};
}

void explainer_deinit(struct explainer *explainer)
{
	free(explainer->traits);
}

static struct path without_waker(const struct explainer *explainer, struct path path)
{
	for (uint32_t level = 1; level < path.depth; level++)
		if (explainer->names[path.names[level]].kind == NAME_WAKER_SEPARATOR)
			path.depth = level;
	return path;
}

static bool is_wait(const struct explainer *explainer, struct path path)
{
	enum thread_state state = path_state(path, explainer->names);
	if (state != NO_STATE)
		return state != STATE_RUNNING;
	for (uint32_t level = 0; level < path.depth; level++)
		if (explainer->traits[path.names[level]].is_switch)
			return true;
	return false;
}

bool is_idle_wait(const struct explainer *explainer, struct path path)
{
	bool is_kernel_thread = false;
	path = without_waker(explainer, path);
	for (uint32_t level = 0; level < path.depth; level++) {
		const struct frame_traits *frame = &explainer->traits[path.names[level]];
		if (frame->gives_cause)
			return false;
		is_kernel_thread |= frame->begins_kernel_thread;
	}
	return is_kernel_thread && is_wait(explainer, path);
}

/* The last frame of the program's own, or 0 if there is none after the thread's name. */
static uint32_t waiting_level(const struct explainer *explainer, struct path path)
{
	uint32_t found = 0;
	bool is_in_kernel = false;
	for (uint32_t level = 1; level < path.depth; level++) {
		const struct frame_traits *frame = &explainer->traits[path.names[level]];
		is_in_kernel = (is_in_kernel || frame->begins_kernel) &&
		               explainer->names[path.names[level]].kind != NAME_WAITING_FOR;
		if (!is_in_kernel && frame->may_wait)
			found = level;
	}
	return found;
}

uint32_t waiter_level(const struct explainer *explainer, struct path path, uint32_t self_level)
{
	path = without_waker(explainer, path);
	return is_wait(explainer, path) ? waiting_level(explainer, path) : self_level;
}

static bool explains_better(const struct frame_traits *caller, const struct frame_traits *callee)
{
	if (!caller->is_code || caller->is_switch || caller->volume >= callee->volume)
		return false;
	return caller->growth * callee->growth < 0 ||
	       fabs(caller->growth) > CLEARLY_MORE * fabs(callee->growth);
}

uint32_t explaining_level(const struct explainer *explainer, struct path path)
{
	const struct frame_traits *traits = explainer->traits;
	path = without_waker(explainer, path);
	uint32_t best = is_wait(explainer, path) ? waiting_level(explainer, path) : 0;
	if (!best)
		best = path.depth - 1;
	while (best && (!traits[path.names[best]].is_code || traits[path.names[best]].is_switch))
		best--;

	for (uint32_t level = best; level--;)
		if (explains_better(&traits[path.names[level]], &traits[path.names[best]]))
			best = level;
	return best;
}
