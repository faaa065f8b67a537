/* Which program of each capture is compared, and per what. */
#pragma once

#include "analyses/work.h"
#include "folded/comparison.h"

struct choice {
	VEC(struct chosen {
		const struct measured_capture *capture;
		const struct work *work;
		double units;
	}) runs;
	struct work first; /* borrowed from the first capture */
	enum work_unit unit;
	enum serving_sign sign; /* that counts a server's requests */
	double overcount; /* by this share, another sign finds fewer of them after than before */
	unsigned shown, differing; /* capture_shows bits */
	bool is_fixed;     /* each capture has all of the same job, so its sleeps prolong it */
	bool has_stranger; /* a busier program is missing from some captures */
	double in_length;  /* by how much the longer side's work outlasts the other's */
	bool counts_sleep;
	bool ends_asleep;    /* in every capture, so that sleep is no part of the job */
	bool is_saturated;   /* it seldom waits for input, so its wakeups miss requests */
	bool counts_ticking; /* there is nothing else to it */
	bool is_crowded;    /* by other programs, which decides how the work queues behind itself */
	bool is_driven;     /* it is a load generator, whose own time is no part of a request */
	bool may_be_server; /* its waits for an answer from outside may be waits for a request */
	struct interner busy_roles;
	struct comparison scales; /* of the runs */
};

void choice_deinit(struct choice *choice);
struct error *choose_work(const struct measurements *measurements, struct choice *choice,
                          struct findings *findings);

bool counts_part(const struct choice *choice, const struct work_part *part);

static inline bool is_noise(const struct choice *choice, const struct work_part *part)
{
	return part->sort >= PART_NOISE || part->is_in_recorder ||
	       (part->cause.rule == WAIT_REMOTE && choice->may_be_server) ||
	       ((part->sort == PART_OWN_CROWD || part->is_turn) && choice->is_crowded) ||
	       (part->is_on_own_cpu && choice->is_driven);
}

/* The change per unit of work in the parts that count. */
struct change total_change(const struct choice *choice, bool with_noise);

static inline bool exceeds(const struct change *change, double margin, weight whole)
{
	return change_is_real(change) && (double)change_size(change) > margin * (double)whole;
}
