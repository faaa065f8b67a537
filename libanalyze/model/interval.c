#include "model/interval.h"

const char *state_name(enum thread_state state)
{
	static const char *const names[STATE_COUNT] = {
		[STATE_RUNNING] = "running",     [STATE_WOKEN] = "woken",
		[STATE_PREEMPTED] = "preempted", [STATE_BLOCKED] = "blocked",
		[STATE_UNSPLIT] = "unsplit",     [STATE_UNCERTAIN] = "uncertain",
	};
	return names[state];
}
