/* Adds up who had the CPU while threads were runnable. */
#pragma once

#include "analyses/query.h"
#include "model/path_report.h"
#include "trace/history.h"

/* Zero it and set `query`. */
struct occupants {
	struct query *query;
	struct interner keys;
	VEC(struct occupant_tally) tallies; /* by key */
	VEC(optional_id) key_of_thread;     /* a shortcut for a thread that was simply in front */
	struct runnable_split split;
	uint64_t interrupted_ns;
	struct interner handlers; /* pointers to their names */
	struct majority handler;
};

void occupants_deinit(struct occupants *occupants);

/* Charges a share of runnable time, `times` over, to its cause. */
void occupants_charge(struct occupants *occupants, const struct runnable_share *share,
                      uint64_t times);

/* Adds what interrupts took from a running slice. */
void occupants_charge_interrupts(struct occupants *occupants, const struct time_slice *slice,
                                 uint64_t times);

void occupants_list(const struct occupants *occupants, struct explanation *explanation);
