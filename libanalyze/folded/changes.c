/* Frames are summed up run by run before any scaling, so that equal shares come out equal. */
#include <math.h>

#include "explain.h"
#include "folded/comparison.h"

/* A frame that explains this share of its total's change by itself gathers nothing. */
#define MOST_OF_IT 0.8

/* A caller must stand out this much more than its callee, to be named in its place. */
#define CALLER_HANDICAP 1.02

/* What the stacks charged to a frame, or to its callees, did. */
struct charges {
	signed_weight by_state[STATE_COUNT];
	struct extreme {
		weight size;
		struct path callers;
	} largest[2];             /* the fall and the rise */
	weight moved, moved_idly; /* the sizes of the changes: all, and those of idle waits */
	double prominence;
	bool is_caller; /* of a frame that was charged with a change */
	bool leads_to_idling;
	bool is_outdone; /* a caller or callee is more prominent */
};

struct frame_sums {
	const struct comparison *comparison;
	struct name_info *names;
	size_t name_count;
	struct frame_change *frames; /* by name id; borrowed */
};

static void frame_sums_deinit(struct frame_sums *sums)
{
	free(sums->names);
}

/* Rows of one amount for each run. The caller frees them. */
static weight *new_rows(const struct comparison *comparison, size_t count)
{
	return NEW_ARRAY(weight, count * comparison->runs.count);
}

static void add_to_row(const struct comparison *comparison, weight *rows, size_t row, uint32_t path)
{
	for (size_t i = 0; i < comparison->runs.count; i++)
		rows[row * comparison->runs.count + i] +=
			run_amount(&comparison->runs.items[i], path);
}

static struct change judge_row(const struct comparison *comparison, const weight *rows, size_t row)
{
	return comparison_judge(comparison, rows + row * comparison->runs.count);
}

static signed_weight path_delta(const struct profile *profile, uint32_t id)
{
	const weight *means = profile->weights.items[id].of;
	return (signed_weight)means[COLUMN_AFTER] - (signed_weight)means[COLUMN_BEFORE];
}

static void measure_states(const struct frame_sums *sums, struct change *by_state)
{
	const struct comparison *comparison = sums->comparison;
	AUTO_FREE weight *rows = new_rows(comparison, NO_STATE + 1);
	for (uint32_t id = 0; id < profile_path_count(&comparison->profile); id++)
		add_to_row(comparison, rows,
		           path_state(profile_path(&comparison->profile, id), sums->names), id);
	for (int state = 0; state < STATE_COUNT; state++)
		by_state[state] = judge_row(comparison, rows, state);
}

static void measure_totals(struct frame_sums *sums)
{
	const struct comparison *comparison = sums->comparison;
	AUTO_FREE weight *rows = new_rows(comparison, sums->name_count);
	AUTO_FREE optional_id *last_path = NEW_ARRAY(optional_id, sums->name_count);
	for (uint32_t id = 0; id < profile_path_count(&comparison->profile); id++) {
		struct path path = profile_path(&comparison->profile, id);
		for (uint32_t level = 0; level < path.depth; level++) {
			if (id_in(last_path[path.names[level]]) != id)
				add_to_row(comparison, rows, path.names[level], id);
			last_path[path.names[level]] = optional_of(id);
		}
	}
	for (uint32_t name = 0; name < sums->name_count; name++) {
		sums->frames[name].name = interner_key(&comparison->profile.names, name);
		sums->frames[name].total = judge_row(comparison, rows, name);
	}
}

static void describe_charges(const struct frame_sums *sums, const struct charges *charges,
                             struct frame_change *frame)
{
	bool has_risen = change_delta(&frame->explained) > 0;
	signed_weight most = 0;
	frame->is_idle = 2 * charges->moved_idly > charges->moved;
	frame->state = NO_STATE;
	for (int state = 0; state < STATE_COUNT; state++) {
		if (has_risen ? charges->by_state[state] > most : charges->by_state[state] < most) {
			most = charges->by_state[state];
			frame->state = state;
		}
	}

	struct path callers = charges->largest[has_risen].callers;
	while (callers.depth-- && frame->caller_count < CALLERS_KEPT) {
		uint32_t caller = callers.names[callers.depth];
		if (names_code(&sums->names[caller]))
			frame->callers[frame->caller_count++] = sums->frames[caller].name;
	}
}

/* Signed, and greatest for a large change that little unchanged weight dilutes. */
static double prominence(const struct change *change)
{
	double delta = (double)change_delta(change);
	return delta * fabs(delta) /
	       (double)MAX(change->mean[COLUMN_BEFORE] + change->mean[COLUMN_AFTER], 1);
}

static void weigh_calls(struct charges *charges, struct path path)
{
	for (uint32_t level = 1; level < path.depth; level++) {
		struct charges *caller = &charges[path.names[level - 1]];
		struct charges *callee = &charges[path.names[level]];
		caller->is_caller = true;
		if (caller == callee || caller->prominence * callee->prominence <= 0)
			continue;
		if (caller->prominence / callee->prominence > CALLER_HANDICAP)
			callee->is_outdone = true;
		else
			caller->is_outdone = true;
	}
}

static void charge_idle_wait(struct charges *charges, struct path path, signed_weight delta)
{
	charges[path.names[path.depth - 1]].moved_idly += weight_magnitude(delta);
	for (uint32_t level = 0; level < path.depth; level++)
		charges[path.names[level]].leads_to_idling = true;
}

static bool gathers_changes(const struct charges *charges, const struct frame_change *frame)
{
	return charges->is_caller && !charges->is_outdone && !charges->leads_to_idling &&
	       change_is_real(&frame->total) &&
	       (double)change_delta(&frame->explained) / (double)change_delta(&frame->total) <
	               MOST_OF_IT;
}

static void charge_stacks(struct frame_sums *sums)
{
	const struct comparison *comparison = sums->comparison;
	SCOPED(explainer)
	explainer = explainer_create(sums->names, sums->frames, sums->name_count);
	AUTO_FREE weight *rows = new_rows(comparison, sums->name_count);
	AUTO_FREE struct charges *charges = NEW_ARRAY(struct charges, sums->name_count);
	for (uint32_t name = 0; name < sums->name_count; name++)
		charges[name].prominence = prominence(&sums->frames[name].total);

	for (uint32_t id = 0; id < profile_path_count(&comparison->profile); id++) {
		struct path path = profile_path(&comparison->profile, id);
		uint32_t level = explaining_level(&explainer, path), name = path.names[level];
		add_to_row(comparison, rows, name, id);

		signed_weight delta = path_delta(&comparison->profile, id);
		enum thread_state state = path_state(path, sums->names);
		if (state != NO_STATE)
			charges[name].by_state[state] += delta;
		struct extreme *extreme = &charges[name].largest[delta > 0];
		if (weight_magnitude(delta) > extreme->size)
			*extreme = (struct extreme){weight_magnitude(delta), {path.names, level}};
		charges[name].moved += weight_magnitude(delta);
		if (is_idle_wait(&explainer, path))
			charge_idle_wait(charges, (struct path){path.names, level + 1}, delta);
		else if (delta)
			weigh_calls(charges, (struct path){path.names, level + 1});
	}
	for (uint32_t name = 0; name < sums->name_count; name++) {
		sums->frames[name].explained = judge_row(comparison, rows, name);
		describe_charges(sums, &charges[name], &sums->frames[name]);
		sums->frames[name].gathers_changes =
			gathers_changes(&charges[name], &sums->frames[name]);
	}
}

static int compare_frames(const void *first, const void *second)
{
	const struct frame_change *a = first, *b = second;
	return COMPARE(change_size(&b->total), change_size(&a->total))
	               ?: COMPARE(change_size(&b->explained), change_size(&a->explained))
	               ?: slice_compare(a->name, b->name);
}

void comparison_list_changes(const struct comparison *comparison, struct changes *changes)
{
	size_t name_count = interner_count(&comparison->profile.names);
	*changes = (struct changes){
		.frames = {NEW_ARRAY(struct frame_change, name_count), 0, name_count},
		.all = comparison_total(comparison),
		.unit = comparison->profile.unit,
		.has_equal_totals = comparison->has_equal_totals,
		.is_per_operation = comparison->is_per_operation,
	};
	memcpy(changes->run_count, comparison->run_count, sizeof changes->run_count);

	struct frame_change *frames = changes->frames.items;
	SCOPED(frame_sums)
	sums = {comparison, names_describe(&comparison->profile), name_count, frames};
	measure_states(&sums, changes->by_state);
	measure_totals(&sums);
	charge_stacks(&sums);

	for (size_t name = 0; name < name_count; name++)
		if (frames[name].total.mean[COLUMN_BEFORE] || frames[name].total.mean[COLUMN_AFTER])
			frames[changes->frames.count++] = frames[name];
	vec_sort(&changes->frames, compare_frames);
}
