/* Spells threads, stacks and states as the frames of a folded line, and adds lines to a profile. */
#pragma once

#include "model/profile.h"
#include "model/runnable.h"
#include "trace/trace.h"

enum root_frame { ROOT_COMM, ROOT_PID, ROOT_TID, ROOT_NONE, ROOT_CGROUP };

struct stack_style {
	bool user_only, kernel_only, delimited;
	enum root_frame root;
	uint64_t site_depth; /* the frames of a call site; 0 for the default */
};

/* The stack_half bits that a style shows. */
unsigned stack_style_halves(const struct stack_style *style);

/* Use it after trace_finish(). */
struct line_builder {
	struct profile *profile;
	struct trace *trace;
	struct stack_style style;
	VEC(uint32_t) names; /* the line so far; lower its count to back up */

	/* Private: the ids of names. */
	VEC(optional_id) frame_names;
	optional_id state_names[STATE_COUNT][REASON_COUNT];
};

void line_builder_deinit(struct line_builder *builder);

/* Any text as one printable frame. */
void line_push_text(struct line_builder *builder, const char *text);

/* The thread's name in the style's root form; nothing for ROOT_NONE. */
void line_push_thread(struct line_builder *builder, thread_id thread, comm_id comm);

/* Names a stack, opening no user binary if the style shows none of its frames. */
struct stack line_resolve(const struct line_builder *builder, stack_id id);

/* User frames, then kernel frames, outermost first, as the style asks. */
void line_push_stack(struct line_builder *builder, struct stack stack);

/* "[blocked:futex]", "[runnable:woken]", ... */
void line_push_state(struct line_builder *builder, enum thread_state state,
                     enum wait_reason reason);

/* "[throttled:/api]", "[behind:gzip]" or "[cause unknown]" */
void line_push_cause(struct line_builder *builder, const struct runnable_share *share,
                     comm_id occupant);

/* Adds the line so far to the profile, and leaves it as it is. */
void line_add(struct line_builder *builder, weight amount);
