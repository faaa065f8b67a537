/* Turns the lines of a printed stack into indexes into `capture_info.named_frames`. */
#pragma once

#include "base/interner.h"
#include "model/capture_info.h"

struct ftrace_frames {
	struct capture_info *info;
	struct interner lines; /* ids index `named_frames` */
	struct interner texts; /* of whole stacks, most of which are repeats; ids index `stacks` */
	VEC(struct addresses) stacks;
};

void ftrace_frames_deinit(struct ftrace_frames *frames);

/* The result lasts as long as the capture. */
struct addresses ftrace_frames_read(struct ftrace_frames *frames, struct slice text);

/* Whether a kernel stack reaches down to where kernel threads begin. */
bool is_stack_of_kernel_thread(const struct capture_info *info, struct addresses stack);
