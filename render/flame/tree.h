/* The frames that a picture keeps, with exact weights. viewer/tree.js is its counterpart. */
#pragma once

#include "groups.h"
#include "model/frame_name.h"
#include "model/stored_profile.h"
#include "render/flame.h"

/* As in viewer/profile.js. */
enum flame_kind {
	KIND_USER,
	KIND_KERNEL,
	KIND_INLINED,
	KIND_JIT,
	KIND_STATE,
	KIND_SEPARATOR,
	KIND_COUNT,
};

/* A differential draws the stacks that are gone beside the others. */
enum side { SIDE_PRESENT, SIDE_GONE, SIDE_COUNT };

struct flame_frame {
	struct profile_weights total;
	weight gone;           /* the part of the total before that is in stacks that are gone */
	uint32_t name, parent; /* NO_ID for the root */
	uint32_t depth;
	enum flame_kind kind;
	bool is_waker;
	bool is_past_waker_separator, is_in_kernel; /* what separators say of the frames above */
	/* In the profile's unit. Starts count from the left of the side. */
	double start[SIDE_COUNT], size[SIDE_COUNT];
	double self_change;
	double states[STATE_COUNT]; /* after */
};

struct flame_row {
	struct profile_weights weights; /* none for ROW_FRAME */
	enum row_type type;
	uint32_t frame;      /* the frame itself, or the one below the weights */
	uint32_t state_name; /* the state frame among those pruned, or NO_ID */
	enum thread_state state;
};

struct flame_tree {
	struct name_info *names;        /* by the profile's ids */
	VEC(struct flame_frame) frames; /* depth first and from left to right, the root first */
	VEC(struct flame_row) rows;     /* in the same order, without the root */
};

void flame_tree_init(struct flame_tree *tree, const struct profile *profile,
                     struct grouping_rules rules, enum flame_order order);
void flame_tree_deinit(struct flame_tree *tree);

enum flame_kind flame_kind_of(enum name_kind spelling, bool is_in_kernel);

/* The state that has most of the frame's time, or NO_STATE. */
enum thread_state frame_main_state(const struct flame_frame *frame);

static inline double frame_before(const struct flame_frame *frame)
{
	return weight_to_double(frame->total.of[COLUMN_BEFORE]);
}
