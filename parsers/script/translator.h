/* Turns one entry of the text into an event that no longer points into the text. */
#pragma once

#include "../cgroups.h"
#include "callchains.h"
#include "entries.h"
#include "records.h"
#include "sources.h"

/* Enough for the first two arguments of a system call, on x86 and on arm64. */
enum { KEPT_REGISTERS = 6 };

/* What an event lacks until it is delivered, since it may move, or be read in a new light. */
struct text_event {
	struct event event;
	struct raw_stack stack;
	uint16_t state; /* of a switch, as printed: what it means depends on the kernel */
	uint64_t registers[KEPT_REGISTERS];
};

struct translator {
	struct capture_info *info;
	uint32_t stacks_of;
	struct sources sources;
	struct callchains callchains;
	struct kernel_traits kernel;
	struct cgroups cgroups;
	struct interner names;
	VEC(bool) was_sampled; /* by source */
};

void translator_init(struct translator *translator, struct capture_info *info, uint32_t stacks_of);
void translator_deinit(struct translator *translator);

/* The entry must have a heading. */
enum reading translator_read(struct translator *translator, const struct entry *entry,
                             struct text_event *result);
