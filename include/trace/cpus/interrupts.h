/* The time that hard and soft interrupts took from running threads. */
#pragma once

#include "base/int_map.h"
#include "base/interner.h"
#include "base/majority.h"
#include "model/runnable.h"
#include "trace/trace.h"

/* Zero it and set the first two members. */
struct interrupts {
	struct trace *trace;
	bool keeps_times;

	bool has_named_samples;
	struct interner handlers; /* names */
	VEC(struct cpu_interrupts) cpus;
	VEC(struct thread_interrupts) threads;
};

void interrupts_deinit(struct interrupts *interrupts);

/* Whether a capture has the tracepoints. Without them, CPU samples give an estimate. */
bool interrupts_are_traced(const struct capture_info *info);

/* Takes the tracepoints of interrupts. */
void interrupts_add_event(struct interrupts *interrupts, const struct event *event,
                          thread_id current);

/* A handler that a switch or a loss of records cuts off is not counted. */
void interrupts_reset_cpu(struct interrupts *interrupts, int32_t cpu);

void interrupts_add_sample(struct interrupts *interrupts, const struct event *sample,
                           thread_id current, stack_id stack);

/* Within the trace's selected time. */
struct interruption interrupts_total(const struct interrupts *interrupts, thread_id thread);

/* It needs `keeps_times`, and a time in which the thread was running. */
struct interruption interrupts_between(const struct interrupts *interrupts, thread_id thread,
                                       uint64_t from, uint64_t to);
