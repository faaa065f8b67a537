/* Finds, in one pass and constant space, the candidate that has over half of the weight. */
#pragma once

#include <stdint.h>

/* A zeroed one has no votes. If no candidate has a majority, any may lead. */
struct majority {
	uint64_t leader, lead;
};

static inline void majority_vote(struct majority *majority, uint64_t candidate, uint64_t votes)
{
	if (majority->leader == candidate)
		majority->lead += votes;
	else if (majority->lead >= votes)
		majority->lead -= votes;
	else
		*majority = (struct majority){candidate, votes - majority->lead};
}
