#include "folded/comparison.h"

#include <math.h>

void comparison_deinit(struct comparison *comparison)
{
	profile_deinit(&comparison->profile);
	VEC_EACH (run, &comparison->runs)
		vec_deinit(&run->amounts);
	vec_deinit(&comparison->runs);
}

/* Moves a column of the profile's weights into a run of its own. */
static void take_run(struct comparison *comparison, enum profile_column column,
                     enum profile_column side)
{
	struct run run = {.side = side, .numerator = 1, .denominator = 1};
	vec_reserve(&run.amounts, comparison->profile.weights.count);
	VEC_EACH (weights, &comparison->profile.weights) {
		vec_push(&run.amounts, weights->of[column]);
		run.total += weights->of[column];
		weights->of[column] = 0;
	}
	vec_push(&comparison->runs, run);
	comparison->run_count[side]++;
}

void comparison_add(struct comparison *comparison, enum profile_column side,
                    struct profile *profile)
{
	bool has_both = profile->is_differential;
	if (comparison->runs.count) {
		profile_merge(&comparison->profile, profile);
		profile_set_unit(&comparison->profile, profile->unit);
	} else {
		comparison->profile = *profile;
		comparison->profile.is_differential = true;
		*profile = (struct profile){0};
	}
	if (has_both)
		take_run(comparison, COLUMN_BEFORE, COLUMN_BEFORE);
	take_run(comparison, COLUMN_AFTER, has_both ? COLUMN_AFTER : side);
}

static uint32_t name_as_drawn(const struct profile *from, uint32_t id, struct profile *to)
{
	struct slice label = name_describe(interner_key(&from->names, id)).label;
	AUTO_FREE char *text = string_copy(label);
	for (size_t i = 0; i < label.length; i++)
		if (text[i] == '<' || text[i] == '>')
			text[i] = text[i] == '<' ? '(' : ')';
	struct slice rounded = {text, label.length};
	return profile_name(to, interner_find(&from->names, rounded) != NO_ID ? rounded : label);
}

void comparison_respell(struct comparison *comparison)
{
	SCOPED(profile) old = comparison->profile;
	struct profile *profile = &comparison->profile;
	/* Its lines then tell what became of each old path. */
	*profile = (struct profile){
		.is_differential = true, .unit = MOVE(old.unit), .keeps_order = true};
	AUTO_FREE uint32_t *renamed = NEW_ARRAY(uint32_t, interner_count(&old.names));
	for (uint32_t id = 0; id < interner_count(&old.names); id++)
		renamed[id] = name_as_drawn(&old, id, profile);
	profile_merge_renamed(profile, &old, renamed);

	VEC_EACH (run, &comparison->runs) {
		struct run before = *run;
		memset(&run->amounts, 0, sizeof run->amounts);
		for (size_t id = 0; id < before.amounts.count; id++)
			*vec_slot(&run->amounts, profile->lines.items[id].path) +=
				before.amounts.items[id];
		vec_deinit(&before.amounts);
	}
	profile->keeps_order = false;
	profile->lines.count = 0;
}

struct error *comparison_equalize(struct comparison *comparison)
{
	weight target = comparison_total(comparison).mean[COLUMN_AFTER];
	VEC_EACH (run, &comparison->runs) {
		if (!run->total)
			return error_new(
				"cannot scale to equal totals: a profile %s has a total of 0",
				run->side == COLUMN_BEFORE ? "before" : "after");
		run->numerator = target;
		run->denominator = run->total;
	}
	comparison->has_equal_totals = true;
	return NULL;
}

struct error *comparison_divide(struct comparison *comparison, const weight *divisors, size_t count)
{
	for (size_t i = 0; i < comparison->runs.count; i++) {
		struct run *run = &comparison->runs.items[i];
		run->numerator = WEIGHT_ONE;
		run->denominator = divisors[count == comparison->runs.count ? i : run->side];
		if (weight_scale(run->total, run->numerator, run->denominator) > WEIGHT_MAX)
			return error_new("the scaled total overflows 64 bits");
	}
	comparison->is_per_operation = true;
	return NULL;
}

static weight scaled(const struct run *run, weight amount)
{
	return weight_scale(amount, run->numerator, run->denominator);
}

static weight mean_of(const struct comparison *comparison, enum profile_column side, weight sum)
{
	size_t count = comparison->run_count[side];
	return (sum + count / 2) / count;
}

/*
 * Rounding leaves a column some billionths off its total, so as many stacks move by one each. Round
 * numbers and unchanged stacks stay as they are.
 */
static void settle_rounding(struct profile *profile, enum profile_column side, weight target)
{
	weight total = profile_total(profile).of[side];
	VEC_EACH (weights, &profile->weights) {
		weight *amount = &weights->of[side];
		int step = COMPARE(target, total);
		if (*amount % (WEIGHT_ONE / 1000) && *amount != weights->of[!side]) {
			*amount += step;
			total += step;
		}
	}
}

void comparison_average(struct comparison *comparison)
{
	struct profile *profile = &comparison->profile;
	for (uint32_t id = 0; id < profile_path_count(profile); id++) {
		weight *sums = profile->weights.items[id].of;
		VEC_EACH (run, &comparison->runs)
			sums[run->side] += scaled(run, run_amount(run, id));
		for (int side = 0; side < COLUMN_COUNT; side++)
			sums[side] = mean_of(comparison, side, sums[side]);
	}
	if (comparison->has_equal_totals)
		settle_rounding(profile, COLUMN_BEFORE, profile_total(profile).of[COLUMN_AFTER]);
}

/* What Student's t exceeds in size one time in twenty. */
static double critical_t(double freedom)
{
	static const double first[] = {12.71, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306};
	const double limit = 1.96, excess = 2.7; /* fits the rest within 1% */
	size_t whole = MAX(lround(floor(freedom + 1e-6)), 1);
	return whole <= COUNT_OF(first) ? first[whole - 1] : limit + excess / freedom;
}

/* Welch's test, which sets the standard error. A side with one run is taken to vary as the other.
 */
static bool fails_t_test(struct change *change, const size_t *run_count)
{
	double variance = 0, unevenness = 0, freedom = 0;
	for (int side = 0; side < COLUMN_COUNT; side++) {
		int source = run_count[side] > 1 ? side : !side;
		double part =
			pow(weight_to_double(change->spread[source]), 2) / (double)run_count[side];
		variance += part;
		unevenness += part * part / (double)MAX(run_count[side] - 1, 1);
		freedom += (double)(run_count[side] - 1);
	}
	change->standard_error = (weight)(sqrt(variance) * WEIGHT_ONE);
	if (variance == 0)
		return false;
	if (MIN(run_count[COLUMN_BEFORE], run_count[COLUMN_AFTER]) > 1)
		freedom = variance * variance / unevenness;
	return weight_to_double(change_size(change)) <= critical_t(freedom) * sqrt(variance);
}

/*
 * A few uneven runs fail the t-test however plain the change: 0, 0, 0 against 150, 350, 550. Of
 * three runs a side, chance sorts all of one above the other once in ten, and seldom twice as high.
 */
static bool are_far_apart(const struct comparison *comparison, const weight *amounts)
{
	enum { LEAST_RUNS = 3, FACTOR = 2 };
	weight least[COLUMN_COUNT] = {WEIGHT_MAX, WEIGHT_MAX}, most[COLUMN_COUNT] = {0};
	for (size_t i = 0; i < comparison->runs.count; i++) {
		const struct run *run = &comparison->runs.items[i];
		weight amount = scaled(run, amounts[i]);
		least[run->side] = MIN(least[run->side], amount);
		most[run->side] = MAX(most[run->side], amount);
	}
	return MIN(comparison->run_count[COLUMN_BEFORE], comparison->run_count[COLUMN_AFTER]) >=
	               LEAST_RUNS &&
	       (least[COLUMN_AFTER] > FACTOR * most[COLUMN_BEFORE] ||
	        least[COLUMN_BEFORE] > FACTOR * most[COLUMN_AFTER]);
}

static enum change_verdict verdict_of(const struct change *change, bool is_noise)
{
	if (!change_delta(change))
		return VERDICT_SAME;
	if (is_noise)
		return VERDICT_NOISE;
	if (change_delta(change) > 0)
		return change->mean[COLUMN_BEFORE] ? VERDICT_GREW : VERDICT_NEW;
	return change->mean[COLUMN_AFTER] ? VERDICT_SHRANK : VERDICT_GONE;
}

struct change comparison_judge(const struct comparison *comparison, const weight *amounts)
{
	const struct run *runs = comparison->runs.items;
	struct change change = {0};
	for (size_t i = 0; i < comparison->runs.count; i++)
		change.mean[runs[i].side] += scaled(&runs[i], amounts[i]);
	for (int side = 0; side < COLUMN_COUNT; side++)
		change.mean[side] = mean_of(comparison, side, change.mean[side]);

	double squares[COLUMN_COUNT] = {0};
	for (size_t i = 0; i < comparison->runs.count; i++) {
		signed_weight deviation = (signed_weight)scaled(&runs[i], amounts[i]) -
		                          (signed_weight)change.mean[runs[i].side];
		squares[runs[i].side] += pow((double)deviation, 2);
	}
	for (int side = 0; side < COLUMN_COUNT; side++)
		if (comparison->run_count[side] > 1)
			change.spread[side] = (weight)round(
				sqrt(squares[side] / (double)(comparison->run_count[side] - 1)));
	bool is_noise =
		fails_t_test(&change, comparison->run_count) && !are_far_apart(comparison, amounts);
	change.verdict = verdict_of(&change, is_noise);
	return change;
}

struct change comparison_total(const struct comparison *comparison)
{
	AUTO_FREE weight *totals = NEW_ARRAY(weight, comparison->runs.count);
	for (size_t i = 0; i < comparison->runs.count; i++)
		totals[i] = comparison->runs.items[i].total;
	return comparison_judge(comparison, totals);
}
