/* Adds up who had the CPU while threads were runnable. */
#pragma once

#include "model/path_report.h"
#include "trace/history.h"

/* Zero it and set `history`. */
struct occupants {
	struct history *history;
	VEC(uint64_t) ns;       /* by thread_id */
	VEC(thread_id) charged; /* the threads with any */
	uint64_t nobodys_ns;
};

void occupants_deinit(struct occupants *occupants);

/* Charges a runnable slice, `times` over, to whoever had the CPU. */
void occupants_charge(struct occupants *occupants, const struct time_slice *slice, uint64_t times);

void occupants_list(const struct occupants *occupants, struct explanation *explanation);
