#include "trace/cpus/refills.h"

#include <float.h>
#include <math.h>

#include "base/time_search.h"

#define DEFAULT_PERIOD_NS (100 * NS_PER_MS)

/* After a refill, a group may still wait for a tick and for the threads that ran meanwhile. */
#define LONGEST_LATENESS_NS (30 * NS_PER_MS)
#define LEAST_LATENESS_NS (500 * NS_PER_US)

/*
 * A holdup that ends a time L after a refill with period P scores ln(P / L), and every holdup
 * costs HOLDUP_COST. Chance alone scores 1 on average, so it loses in the long run.
 */
#define HOLDUP_COST 1.3
#define CONFIRMING_SCORE 5.0
#define DOUBTFUL_SCORE 1.5

/* A second timer that scores this share of the best one's fits as well. */
#define RIVAL_SHARE 0.7

enum { RECENT_GAPS = 9 };

/*
 * A machine may have thousands of timers, so each holdup proposes only a few, and a group keeps
 * only the best. Timers that expire close together stand in for one another.
 */
enum { PROPOSED_IN_A_ROW = 3, FITS_PER_CLASS = 10 };

struct period_timer {
	uint64_t latest, previous, period_ns;
	uint64_t gaps[RECENT_GAPS], gap_count;
};

struct refill {
	uint64_t time;
	uint32_t timer;
};

struct timer_fit {
	uint32_t timer;
	uint32_t class; /* of the holdup that proposed it */
	float scores[LENGTH_COUNT];
};

void refills_deinit(struct refills *refills)
{
	vec_deinit(&refills->timers);
	vec_deinit(&refills->recent);
	int_map_deinit(&refills->timer_places);
}

/* A timer may fire late, and stops while its group is idle. */
static uint64_t median_gap(const struct period_timer *timer)
{
	size_t count = MIN(timer->gap_count, RECENT_GAPS);
	uint64_t median = 0;
	for (size_t i = 0; i < count; i++) {
		size_t shorter = 0;
		for (size_t j = 0; j < count; j++)
			shorter += timer->gaps[j] < timer->gaps[i];
		median = shorter <= (count - 1) / 2 ? MAX(median, timer->gaps[i]) : median;
	}
	return median;
}

void refills_add(struct refills *refills, uint64_t timer, uint64_t time)
{
	uint32_t place = int_map_place(&refills->timer_places, timer);
	struct period_timer *known = vec_slot(&refills->timers, place);
	if (known->latest)
		known->gaps[known->gap_count++ % RECENT_GAPS] = time - known->latest;
	known->period_ns = median_gap(known);
	known->previous = known->latest;
	known->latest = refills->latest = time;
	size_t half = refills->recent.count / 2;
	if (half && time - refills->recent.items[half].time > LONGEST_LATENESS_NS)
		vec_forget(&refills->recent, half);
	vec_push(&refills->recent, (struct refill){time, place});
}

/* The more timers there are to choose from, the better the best one fits by chance. */
static double score_of_chance(const struct refills *refills)
{
	const uint64_t distinct_phases = DEFAULT_PERIOD_NS / LEAST_LATENESS_NS;
	return log((double)MIN(MAX(refills->timers.count, 1), distinct_phases));
}

/* That of the best run of classes. Longer or shorter holdups have other causes. */
static double best_score(const struct timer_fits *fits, const struct timer_fit *fit,
                         struct timer_choice *choice)
{
	double sum = 0, best = 0;
	for (unsigned last = 0, first = 0; last < LENGTH_COUNT; last++) {
		if (sum <= 0) {
			sum = 0;
			first = last;
		}
		sum += fit->scores[last] - HOLDUP_COST * fits->holdups[last];
		if (sum > best) {
			best = sum;
			choice->first_class = first;
			choice->last_class = last;
		}
	}
	return best;
}

static uint64_t latest_lateness(uint64_t start, uint64_t end)
{
	return MIN((end - start) / 4 * 3, LONGEST_LATENESS_NS);
}

/* Where its class is full, the timer replaces the one that has scored least. */
static void propose(struct timer_fits *fits, uint32_t timer, unsigned class)
{
	struct timer_fit *weakest = NULL;
	size_t taken = 0;
	VEC_EACH (fit, &fits->list) {
		if (fit->timer == timer)
			return;
		if (fit->class != class || fit == fits->list.items + fits->leader)
			continue;
		taken++;
		/* One without a score may have been proposed by this very holdup. */
		if (fit->scores[class] != 0 &&
		    (!weakest || fit->scores[class] < weakest->scores[class]))
			weakest = fit;
	}
	if (taken < FITS_PER_CLASS)
		vec_push(&fits->list, (struct timer_fit){.timer = timer, .class = class});
	else if (weakest)
		*weakest = (struct timer_fit){.timer = timer, .class = class};
}

/* The latest few, and then one for each doubling of the lateness. */
static void propose_timers(const struct refills *refills, struct timer_fits *fits, uint64_t start,
                           uint64_t end)
{
	uint64_t limit = latest_lateness(start, end);
	for (size_t next = refills->recent.count, proposed = 1; next; proposed++) {
		const struct refill *refill = &refills->recent.items[--next];
		uint64_t lateness = end - refill->time;
		if (lateness > limit)
			return;
		propose(fits, refill->timer, length_class(end - start));
		if (proposed >= PROPOSED_IN_A_ROW)
			next = vec_first_later(
				&refills->recent, next,
				end - MIN(MAX(2 * lateness, 2 * LEAST_LATENESS_NS), end));
	}
}

/* 0 unless the timer can have ended the holdup, in which case `*refill` says when. */
static float score_of(const struct period_timer *timer, uint64_t start, uint64_t end,
                      uint64_t *refill)
{
	*refill = timer->latest <= end ? timer->latest : timer->previous;
	if (!*refill || end - *refill > latest_lateness(start, end))
		return 0;
	return logf((float)(timer->period_ns ?: DEFAULT_PERIOD_NS) /
	            (float)MAX(end - *refill, LEAST_LATENESS_NS));
}

uint64_t refills_weigh(struct refills *refills, struct timer_fits *fits, uint64_t start,
                       uint64_t end)
{
	unsigned class = length_class(end - start);
	fits->holdups[class]++;
	propose_timers(refills, fits, start, end);
	if (!fits->list.count)
		return 0;
	struct timer_choice unused;
	double leading = best_score(fits, &fits->list.items[fits->leader], &unused), best = -1;
	double confirming = CONFIRMING_SCORE + score_of_chance(refills);
	uint64_t found = 0;
	VEC_EACH (fit, &fits->list) {
		uint64_t refill;
		float gain = score_of(&refills->timers.items[fit->timer], start, end, &refill);
		if (gain == 0)
			continue;
		fit->scores[class] += gain;
		double score = best_score(fits, fit, &unused);
		bool is_outdone = leading >= confirming && score < RIVAL_SHARE * leading;
		if (!is_outdone && (score > best || (score == best && refill > found))) {
			best = score;
			found = refill;
		}
		if (score > leading) {
			leading = score;
			fits->leader = fit - fits->list.items;
		}
	}
	return found;
}

void refills_unweigh(struct refills *refills, struct timer_fits *fits, uint64_t start, uint64_t end)
{
	unsigned class = length_class(end - start);
	fits->holdups[class]--;
	VEC_EACH (fit, &fits->list) {
		uint64_t refill;
		float gain = score_of(&refills->timers.items[fit->timer], start, end, &refill);
		if (gain != 0)
			fit->scores[class] = MAX(fit->scores[class] - gain, FLT_MIN);
	}
}

struct timer_choice refills_choose(const struct refills *refills, const struct timer_fits *fits)
{
	struct timer_choice chosen = {0};
	double best = 0, rival = 0;
	VEC_EACH (fit, &fits->list) {
		struct timer_choice choice = {.timer = fit->timer,
		                              .period_ns =
		                                      refills->timers.items[fit->timer].period_ns};
		double score = best_score(fits, fit, &choice);
		rival = MAX(rival, MIN(score, best));
		if (score > best) {
			best = score;
			chosen = choice;
		}
	}
	chosen.score = best;
	chosen.has_rival = rival >= RIVAL_SHARE * best;
	double margin = best - score_of_chance(refills);
	chosen.fit = margin >= CONFIRMING_SCORE ? FIT_CONFIRMED
	             : margin >= DOUBTFUL_SCORE ? FIT_DOUBTFUL
	             : best > 0                 ? FIT_WEAK
	                                        : FIT_NONE;
	return chosen;
}
