/* Finds the candidate with the most votes, in one pass and constant space. */
#pragma once

#include <stdint.h>

enum { MAJORITY_SEATS = 6 };

/*
 * A zeroed one has no votes. It is exact for up to MAJORITY_SEATS candidates. With more, a newcomer
 * takes the weakest one's seat and votes, so none with over a sixth of them all is ever lost.
 */
struct majority {
	struct seat {
		uint64_t candidate, votes;
	} seats[MAJORITY_SEATS];
};

static inline void majority_vote(struct majority *majority, uint64_t candidate, uint64_t votes)
{
	struct seat *chosen = majority->seats;
	for (struct seat *seat = chosen; seat < majority->seats + MAJORITY_SEATS; seat++) {
		if (seat->candidate == candidate || seat->votes < chosen->votes)
			chosen = seat;
		if (seat->candidate == candidate)
			break;
	}
	*chosen = (struct seat){candidate, chosen->votes + votes};
}

static inline struct seat majority_leader(const struct majority *majority)
{
	struct seat leader = majority->seats[0];
	for (int i = 1; i < MAJORITY_SEATS; i++)
		if (majority->seats[i].votes > leader.votes)
			leader = majority->seats[i];
	return leader;
}

/* The leader has at least these: it cannot have taken over more than the weakest seat holds. */
static inline uint64_t majority_sure_votes(const struct majority *majority)
{
	uint64_t least = UINT64_MAX;
	for (int i = 0; i < MAJORITY_SEATS; i++)
		least = majority->seats[i].votes < least ? majority->seats[i].votes : least;
	return majority_leader(majority).votes - least;
}
