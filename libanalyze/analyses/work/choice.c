#include "choice.h"

#include <math.h>

#include "model/thresholds.h"

void choice_deinit(struct choice *choice)
{
	vec_deinit(&choice->runs);
	interner_deinit(&choice->busy_roles);
	comparison_deinit(&choice->scales);
}

bool counts_part(const struct choice *choice, const struct work_part *part)
{
	if (part->is_after_end && choice->ends_asleep)
		return false;
	if (choice->differing & SHOWS_WAITS)
		return part->sort >= PART_OWN_CROWD ||
		       (part->sort == PART_RUNNING && !part->is_outside);
	if (choice->counts_ticking || (part->sort != PART_SLEEP && part->sort != PART_POLLING))
		return true;

	return part->sort == PART_SLEEP &&
	       interner_find(&choice->busy_roles, slice_of(part->role)) != NO_ID &&
	       choice->counts_sleep;
}

struct change total_change(const struct choice *choice, bool with_noise)
{
	AUTO_FREE weight *totals = NEW_ARRAY(weight, choice->runs.count);
	for (size_t i = 0; i < choice->runs.count; i++)
		VEC_EACH (part, &choice->runs.items[i].work->parts)
			if (counts_part(choice, part) && (with_noise || !is_noise(choice, part)))
				totals[i] += weight_of_ns(part->ns);
	return comparison_judge(&choice->scales, totals);
}

static uint64_t time_in(const struct work *work, enum part_sort first, enum part_sort last)
{
	uint64_t ns = 0;
	VEC_EACH (part, &work->parts)
		ns += part->sort >= first && part->sort <= last ? part->ns : 0;
	return ns;
}

/* By how much the larger side's mean exceeds the smaller, as a share of that. */
static double disparity(const double sums[COLUMN_COUNT], const size_t counts[COLUMN_COUNT])
{
	double ratio = sums[COLUMN_AFTER] * (double)counts[COLUMN_BEFORE] /
	               (sums[COLUMN_BEFORE] * (double)counts[COLUMN_AFTER]);
	return fmax(ratio, 1 / ratio) - 1;
}

/* How a sign's count after compares with that before; 0 if it misses most requests. */
static double growth_of(const struct choice *choice, enum serving_sign sign)
{
	double means[COLUMN_COUNT] = {0};
	VEC_EACH (run, &choice->runs) {
		const uint64_t *served = run->work->served;
		enum profile_column side = run->capture->side;
		if (served[sign] < MAX(LEAST_REQUESTS, served[SIGN_OF_INPUT] / 2))
			return 0;
		means[side] += (double)served[sign] / (double)choice->scales.run_count[side];
	}
	return means[COLUMN_AFTER] / means[COLUMN_BEFORE];
}

/* Each sign misses some requests, by chance. One whose count repeats has missed none. */
static void choose_sign(struct choice *choice)
{
	double of_input = growth_of(choice, SIGN_OF_INPUT);
	/* Jobs start threads and wake others too, but only a server waits for input. */
	VEC_EACH (run, &choice->runs)
		if (!run->work->served[SIGN_OF_INPUT])
			return;
	for (enum serving_sign sign = SERVING_SIGN_COUNT - 1; sign > SIGN_OF_INPUT; sign--) {
		double growth = growth_of(choice, sign);
		if (fabs(growth - 1) <= EXACT_COUNT_SHARE) {
			choice->sign = sign;
			choice->overcount = 0;
			return;
		}
		choice->overcount = fmax(choice->overcount, growth ? of_input / growth - 1 : 0);
	}
}

static void choose_unit(const struct measurements *measurements, struct choice *choice)
{
	const struct measured_capture *first = measurements->captures.items;
	bool is_whole = true, asks = true, serves = true, is_one_command = true, only_ticks = true;
	double requests[COLUMN_COUNT] = {0}, elapsed[COLUMN_COUNT] = {0}, load[COLUMN_COUNT] = {0};
	VEC_EACH (run, &choice->runs) {
		const struct work *work = run->work;
		enum profile_column side = run->capture->side;
		is_whole &= work->is_whole;
		asks &= work->requests >= LEAST_REQUESTS;
		serves &= work->served[choice->sign] >= MAX(LEAST_REQUESTS, work->requests / 4);
		choice->is_saturated |= !has_share(work->unasked_ns, LEAST_IDLE_SHARE,
		                                   work->unasked_ns + work->asked_ns);
		is_one_command &=
			work->is_launched && !strcmp(run->capture->command, first->command);
		only_ticks &= !has_share(time_in(work, PART_WAIT, PART_RUNNING), CHANCE_SHARE,
		                         work->elapsed_ns);
		uint64_t behind_others_ns = time_in(work, PART_NOISE, PART_NOISE);
		choice->is_crowded |=
			run->capture->is_crowded ||
			(behind_others_ns && has_share(behind_others_ns, CROWDED_SHARE_OF_WORK,
		                                       time_in(work, PART_OWN_CROWD, PART_NOISE)));
		requests[side] += (double)(serves ? work->served[choice->sign] : work->requests);
		elapsed[side] += (double)work->elapsed_ns;
		load[side] += (double)time_in(work, PART_WAIT, PART_RUNNING) /
		              (double)MAX(run->capture->ns, 1);
	}
	/* What sets a job is its number of requests or its length, whichever differs less. */
	double in_requests = disparity(requests, choice->scales.run_count),
	       in_length = disparity(elapsed, choice->scales.run_count);
	choice->in_length = in_length;
	choice->is_fixed = is_whole && !measurements->has_given_requests &&
	                   (!(asks || serves) || in_requests <= EXACT_COUNT_SHARE ||
	                    (in_requests <= ROUGH_COUNT_SHARE && in_requests < in_length) ||
	                    (is_one_command && !serves && in_length > ROUGH_COUNT_SHARE));
	choice->counts_ticking = choice->is_fixed && only_ticks && !asks && !serves &&
	                         (first->has_one_work || !is_one_command);
	if (first->given_units)
		choice->unit = PER_GIVEN;
	else if (measurements->has_given_requests ||
	         (asks && !serves && (!choice->is_fixed || in_requests <= EXACT_COUNT_SHARE)))
		choice->unit = PER_REQUEST;
	else if (choice->is_fixed || serves)
		choice->unit = choice->is_fixed ? PER_RUN : PER_WAKEUP;
	else /* Threads that never idle are as busy each second, however little they get done. */
		choice->unit = disparity(load, choice->scales.run_count) < CHANCE_SHARE
		                       ? PER_CPU_SECOND
		                       : PER_SECOND;
}

static double count_units(const struct choice *choice, const struct chosen *run)
{
	const struct work *work = run->work;
	const double units[] = {
		[PER_RUN] = 1,
		[PER_REQUEST] = (double)work->requests,
		[PER_WAKEUP] = (double)work->served[choice->sign],
		[PER_SECOND] = (double)run->capture->ns / NS_PER_S,
		[PER_CPU_SECOND] = (double)work->running_ns / NS_PER_S,
		[PER_GIVEN] = run->capture->given_units,
	};
	return fmax(units[choice->unit], 1e-6);
}

/* A client that paces itself spends an uneven amount of CPU time on watching the clock. */
static bool is_driven(const struct choice *choice)
{
	double own[COLUMN_COUNT] = {0};
	VEC_EACH (run, &choice->runs) {
		if (run->capture->has_one_work ||
		    !has_share(run->work->asleep_ns, CHANCE_SHARE, run->work->elapsed_ns))
			return false;
		own[run->capture->side] += (double)run->work->running_ns / run->units;
	}
	return choice->unit == PER_REQUEST && !choice->is_fixed &&
	       disparity(own, choice->scales.run_count) < 1;
}

/* A load generator's sleep only fills up its period, and a loop's the capture. */
static bool sleep_delays(const struct choice *choice)
{
	double growth = 0;
	VEC_EACH (run, &choice->runs) {
		enum profile_column side = run->capture->side;
		growth += (side == COLUMN_AFTER ? 1 : -1) *
		          (double)time_in(run->work, PART_SLEEP, PART_SLEEP) / run->units /
		          (double)choice->scales.run_count[side];
	}
	return choice->is_fixed || choice->unit == PER_WAKEUP ||
	       (choice->may_be_server && growth > 0) ||
	       (choice->unit == PER_GIVEN &&
	        (choice->first.requests < LEAST_REQUESTS || growth > 0));
}

/* False unless every capture has a program of this name. */
static bool gather(const struct measurements *measurements, const char *name, struct choice *choice)
{
	unsigned seen = 0;
	bool has_names = false, lacks_names = false;
	choice->shown = ~0u;
	choice->ends_asleep = true;
	VEC_EACH (capture, &measurements->captures) {
		bool is_nameless =
			capture->has_one_work && measurements->captures.items->has_one_work;
		const struct work *found = NULL;
		VEC_EACH (work, &capture->works)
			found = is_nameless || !strcmp(work->name, name) ? work : found;
		if (!found)
			return false;
		if (!choice->runs.count)
			choice->first = *found;
		vec_push(&choice->runs, (struct chosen){capture, .work = found});
		choice->scales.run_count[capture->side]++;
		choice->shown &= capture->shows;
		choice->ends_asleep &= found->ends_asleep;
		seen |= capture->shows;
		has_names |=
			found->named_ns && has_share(found->named_ns, CULPRIT_SHARE,
		                                     time_in(found, PART_RUNNING, PART_RUNNING));
		lacks_names |= !found->named_ns;
		VEC_EACH (role, &found->busy_roles)
			intern(&choice->busy_roles, slice_of(*role));
	}
	choice->differing = seen & ~choice->shown;
	if (has_names && lacks_names && !(choice->differing & SHOWS_SAMPLES))
		choice->differing |= SHOWS_FUNCTIONS;
	choose_sign(choice);
	choose_unit(measurements, choice);
	VEC_EACH (run, &choice->runs) {
		run->units = count_units(choice, run);
		vec_push(&choice->scales.runs,
		         (struct run){run->capture->side, .numerator = WEIGHT_ONE,
		                      .denominator = (weight)(run->units * WEIGHT_ONE)});
	}
	choice->is_driven = is_driven(choice);
	choice->may_be_server = choice->unit == PER_REQUEST && !measurements->has_given_requests &&
	                        !(choice->shown & SHOWS_MACHINE) && !choice->first.is_whole;
	choice->counts_sleep = sleep_delays(choice);
	return true;
}

/* How good a claim a program has to be the work. */
struct claim {
	struct work work;
	double size_ns, change_ns; /* at the load of the capture that has the least of it */
	enum { OF_SERVER, OF_LOOP, OF_CLIENT_OR_JOB, OF_COMMAND } standing;
	bool has_changed;
	bool lasts; /* for a good part of some capture */
};

static struct claim claim_of(const struct choice *choice, const struct work *work)
{
	struct change all = total_change(choice, true), own = total_change(choice, false);
	struct claim claim = {*work, .standing = choice->is_fixed || choice->unit == PER_REQUEST
	                                                 ? OF_CLIENT_OR_JOB
	                                                 : OF_LOOP};
	double units = INFINITY;
	VEC_EACH (run, &choice->runs) {
		units = fmin(units, run->units);
		claim.lasts |= has_share(run->work->elapsed_ns, CHANCE_SHARE, run->capture->ns);
		/* What delays a child is told in the child's own work. */
		if (run->work->is_server || run->work->is_wrapper)
			claim.standing = OF_SERVER;
	}

	claim.standing = claim.work.is_launched ? OF_COMMAND : claim.standing;
	claim.size_ns =
		units * (double)ns_of_weight(MAX(all.mean[COLUMN_BEFORE], all.mean[COLUMN_AFTER]));
	claim.has_changed = exceeds(&own, SAME_WORK_SHARE, own.mean[COLUMN_BEFORE]) ||
	                    exceeds(&all, 2 * SAME_WORK_SHARE, all.mean[COLUMN_BEFORE]);
	claim.change_ns = claim.has_changed ? units * (double)ns_of_weight(change_size(&all)) : 0;
	/* A job that took much longer has changed, even if no wait of its own shows why. */
	bool is_prolonged = choice->is_fixed && choice->in_length > SAME_WORK_SHARE;
	/* Any other change of a server is its clients'. */
	claim.has_changed = is_prolonged || (claim.has_changed && claim.standing > OF_SERVER);
	return claim;
}

static int better_claim_first(const void *a, const void *b)
{
	const struct claim *left = a, *right = b;
	/* Having changed counts for more than being a client. */
	bool goes_by_change = MAX(left->standing, right->standing) < OF_COMMAND;
	int order = goes_by_change ? COMPARE(right->has_changed, left->has_changed) : 0;
	order = order ?: COMPARE(right->standing, left->standing);
	order = order ?: COMPARE(right->change_ns, left->change_ns);
	return order ?: COMPARE(right->size_ns, left->size_ns);
}

/* The busiest program may have been renamed, or may hang, and then the rest says nothing. */
static void note_strangers(const struct measurements *measurements, struct choice *choice,
                           struct findings *findings)
{
	VEC_EACH (run, &choice->runs) {
		const struct work *busiest = run->capture->works.items;
		SCOPED(choice) other = {0};
		if (run->work->is_launched || busiest->busy_ns <= run->work->busy_ns ||
		    gather(measurements, busiest->name, &other))
			continue;
		choice->has_stranger = true;
		findings_add(findings, "other-work",
		             "if it has two names, select both, as in --comm 'old|new'",
		             "%s is at work in only some of the captures, and is not compared",
		             busiest->comm);
	}
}

struct error *choose_work(const struct measurements *measurements, struct choice *choice,
                          struct findings *findings)
{
	AUTO_VEC VEC(struct claim) claims = {0};
	double largest_ns = 0;
	VEC_EACH (work, &measurements->captures.items[0].works) {
		SCOPED(choice) candidate = {0};
		if (!gather(measurements, work->name, &candidate))
			continue;
		struct claim claim = claim_of(&candidate, work);
		vec_push(&claims, claim);
		/* A hog must not make a light client seem too small to matter. */
		double most_ns = claim.standing > OF_LOOP
		                         ? INFINITY
		                         : (double)measurements->captures.items[0].ns / 2;
		largest_ns = fmax(largest_ns, fmin(claim.size_ns, most_ns));
	}
	size_t kept = 0;
	VEC_EACH (claim, &claims)
		if (claim->size_ns >=
		    (claim->lasts || claim->standing == OF_COMMAND ? CHANCE_SHARE : 1) * largest_ns)
			claims.items[kept++] = *claim;
	claims.count = kept;
	if (!kept)
		return error_new(
			"no program is at work in all of the captures; if it has two names, "
			"select both, as in --comm 'old|new'");
	vec_sort(&claims, better_claim_first);
	gather(measurements, claims.items[0].work.name, choice);
	note_strangers(measurements, choice, findings);
	for (const struct claim *other = claims.items + 1; other < claims.items + kept; other++)
		if (other->has_changed && other->standing > OF_SERVER)
			findings_add(findings, "other-work", "select it with --comm",
			             "the time of %s changed too, and is not compared here",
			             other->work.comm);
	return NULL;
}
