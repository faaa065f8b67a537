/* Turns printed frames into `capture_info.named_frames`, and printed callchains into lists of them.
 */
#pragma once

#include "base/interner.h"
#include "model/capture_info.h"

struct callchains {
	struct capture_info *info;
	struct interner frame_texts; /* ids are indexes into `named_frames` */
	struct interner names;       /* of symbols and modules */
	struct interner lists;       /* the number of kernel frames, then every frame's index */
	VEC(uint64_t) list;          /* the one being built */

	/* Most callchains are repeats, so each is taken apart once and then known by its hash. */
	struct interner digests;
	VEC(uint32_t) list_of_digest;
};

void callchains_deinit(struct callchains *callchains);

/* Sets the stack's cookie, and its kernel and user frames, which last as long as `callchains`. */
void callchains_read(struct callchains *callchains, struct slice text, struct raw_stack *stack);

/* False for the source lines that follow a sample without a callchain. */
bool callchain_has_frames(struct slice text);

/* Whether the last frame of a text that ends in mid-line is whole, judging by the others. */
bool callchain_seems_whole(struct slice text);
