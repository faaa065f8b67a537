/* Reduces stacks to the frames that an engineer would open: the program's, not its libraries'. */
#pragma once

#include "base/int_map.h"
#include "base/interner.h"
#include "frames/user_code.h"
#include "model/activity.h"
#include "trace/trace.h"

enum site_depth {
	SITE_CALLER, /* two frames: enough to see past a wrapper */
	SITE_BRIEF,  /* four, or `depth` */
	SITE_WHOLE,  /* tells apart all stacks whose names differ, and is described as SITE_BRIEF */
	SITE_DEPTH_COUNT,
};

/* Use it after trace_finish(). */
struct sites {
	struct trace *trace;
	unsigned halves; /* stack_half bits */
	uint32_t depth;  /* of SITE_BRIEF; 0 for the default */
	bool has_lines;  /* calls on different lines of one function are different sites */

	/* Private. */
	struct user_code_cache code;
	struct interner labels;
	VEC(const char *) label_of_frame; /* interned, by the frame's id */
	VEC(const char *) built; /* the latest site's interned labels, and then its source line */
	/* Few sites are ever described, so a hash of the labels stands for the others. */
	struct site_table {
		struct int_map first_of_hash;  /* the first stack that had the site */
		VEC(stack_id) representatives; /* by stack; NO_STACK until it is known */
		struct int_map description_of; /* by representative: an index */
	} tables[SITE_DEPTH_COUNT];
	VEC(struct call_site) descriptions;
	struct arena arena;
};

void sites_deinit(struct sites *sites);

/* One stack that stands for all with the same site. */
stack_id sites_representative(struct sites *sites, stack_id stack, enum site_depth depth);

struct call_site sites_describe(struct sites *sites, stack_id stack, enum site_depth depth);

/* The same, but nothing is kept: its `frames` last only until the next call of any of these. */
struct call_site sites_glance(struct sites *sites, stack_id stack, enum site_depth depth);

/* Whether two stacks differ in no program frame but their innermost, as a lock and its unlock do.
 */
bool sites_are_siblings(struct sites *sites, stack_id a, stack_id b);

/* The halves of a stack that the user asked for. */
struct stack sites_resolve(const struct sites *sites, stack_id id);
