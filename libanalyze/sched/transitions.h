/* The transitions of the state machine. The handlers decide which an event means. */
#pragma once

#include "sched/scheduler.h"
#include "wait.h"

struct cpu {
	struct task *occupant; /* NULL if idle or unknown */
	bool is_idle;
	uint64_t switched_at;
	uint64_t idled_at; /* when it last went idle */
};

struct state_machine {
	const struct capture_info *info;
	struct coverage coverage;
	interval_fn *deliver;
	void *context;
	VEC(struct cpu) cpus;
	uint64_t now;
	uint64_t lost_until;  /* the end of the latest hole on any CPU */
	uint64_t blind_until; /* the same for holes whose CPU is unknown */
};

/* NULL for UNKNOWN_ID. It lasts until the next call. */
static inline struct cpu *machine_cpu(struct state_machine *machine, int32_t number)
{
	return number < 0 ? NULL : vec_slot(&machine->cpus, number);
}

/* From here on the thread has intervals. */
void machine_trace(struct state_machine *machine, struct task *task);

/* In these three, a NULL task is the idle one. */
void machine_see_running(struct state_machine *machine, struct task *task, int32_t cpu);
void machine_switch_in(struct state_machine *machine, struct task *task, int32_t cpu);
void machine_switch_out(struct state_machine *machine, struct task *task, int32_t cpu,
                        enum task_state state, stack_id stack);

void machine_create(struct state_machine *machine, struct task *task, struct waker parent);

/* `event` is any of the wake events. */
void machine_wake(struct state_machine *machine, struct task *task, const struct event *event,
                  struct waker waker);

void machine_lose_records(struct state_machine *machine, int32_t number, uint64_t until);

/* What a running thread did after it was last seen is unknown. */
void machine_lose_track(struct state_machine *machine, struct task *task);

/* Ends the span at the last thing known. */
void machine_retire(struct state_machine *machine, struct task *task);

/* Ends the span now, with whatever is open. */
void machine_close(struct state_machine *machine, struct task *task);

/* Moves what was noted under a thread's global id to the same thread under its namespace's id. */
void machine_absorb(struct state_machine *machine, struct task *task, struct task *twin);

/* Time off CPU that the kernel measured itself. `end` may be NO_TIME. */
void machine_add_measured_wait(struct state_machine *machine, struct task *task, uint64_t end,
                               uint64_t length, stack_id stack);
