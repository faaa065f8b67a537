#include "folded/rank.h"

#include "explain.h"
#include "folded/filter.h"

struct tally {
	const struct profile *profile;
	struct ranking *ranking;
	struct name_info *names;
	struct place {
		optional_id row, last_path;
	} * places; /* by name id */

	/* The stack in hand. */
	uint32_t id, self_level;
	struct path path;
	weight amount;
	enum thread_state state;
};

static struct tally tally_create(const struct profile *profile, struct ranking *ranking)
{
	ranking->unit = profile->unit;
	return (struct tally){
		.profile = profile,
		.ranking = ranking,
		.names = names_describe(profile),
		.places = NEW_ARRAY(struct place, interner_count(&profile->names)),
	};
}

static void tally_deinit(struct tally *tally)
{
	free(tally->names);
	free(tally->places);
}

static void add(const struct tally *tally, struct ranked_frame *frame, enum measure measure)
{
	frame->of[measure] += tally->amount;
	if (tally->state != NO_STATE)
		frame->by_state[measure][tally->state] += tally->amount;
}

/* False if the stack has nothing to count. */
static bool take_stack(struct tally *tally, uint32_t id)
{
	tally->id = id;
	tally->path = profile_path(tally->profile, id);
	tally->amount = tally->profile->weights.items[id].of[COLUMN_AFTER];
	if (!tally->amount || !tally->path.depth)
		return false;
	tally->state = path_state(tally->path, tally->names);
	tally->self_level = path_self_level(tally->path, tally->names);
	add(tally, &tally->ranking->all, MEASURE_TOTAL);
	return true;
}

static void count_frame(struct tally *tally, uint32_t level, bool is_self)
{
	uint32_t name = tally->path.names[level];
	struct place *place = &tally->places[name];
	if (!holds_id(place->row)) {
		vec_push(&tally->ranking->frames,
		         (struct ranked_frame){.name = interner_key(&tally->profile->names, name)});
		place->row = optional_of(tally->ranking->frames.count - 1);
	}
	struct ranked_frame *frame = &tally->ranking->frames.items[id_in(place->row)];
	if (id_in(place->last_path) != tally->id)
		add(tally, frame, MEASURE_TOTAL);
	place->last_path = optional_of(tally->id);
	if (is_self)
		add(tally, frame, MEASURE_SELF);
}

static int compare_frames(const void *first, const void *second, void *context)
{
	const struct ranked_frame *a = first, *b = second;
	enum measure order = *(const enum measure *)context;
	return COMPARE(b->of[order], a->of[order])
	               ?: COMPARE(b->of[MEASURE_TOTAL], a->of[MEASURE_TOTAL])
	               ?: COMPARE(b->of[MEASURE_SELF], a->of[MEASURE_SELF])
	               ?: slice_compare(a->name, b->name);
}

static void sort_frames(struct ranking *ranking)
{
	if (ranking->frames.count)
		qsort_r(ranking->frames.items, ranking->frames.count, sizeof *ranking->frames.items,
		        compare_frames, &ranking->order);
}

void rank_frames(const struct profile *profile, struct ranking *ranking)
{
	SCOPED(tally) tally = tally_create(profile, ranking);
	SCOPED(explainer)
	explainer = explainer_create(
		tally.names, NULL, ranking->credits_waiters ? interner_count(&profile->names) : 0);
	for (uint32_t id = 0; id < profile_path_count(profile); id++) {
		if (!take_stack(&tally, id))
			continue;
		uint32_t last = tally.self_level;
		if (ranking->credits_waiters)
			tally.self_level = waiter_level(&explainer, tally.path, last);
		ranking->has_credited_waiters |= tally.self_level != last;
		for (uint32_t level = 0; level < tally.path.depth; level++)
			count_frame(&tally, level, level == tally.self_level);
	}
	sort_frames(ranking);
}

static struct error *find_subjects(const struct tally *tally, const char *pattern, bool *is_subject)
{
	const struct interner *names = &tally->profile->names;
	bool has_any = false;
	for (uint32_t id = 0; id < interner_count(names); id++) {
		is_subject[id] = slice_is(interner_key(names, id), pattern) ||
		                 slice_is(tally->names[id].label, pattern);
		has_any |= is_subject[id];
	}
	if (has_any)
		return NULL;

	tally->ranking->is_subject_regex = true;
	SCOPED(patterns) patterns = {0};
	TRY(patterns_add(&patterns, pattern));
	for (uint32_t id = 0; id < interner_count(names); id++)
		is_subject[id] = patterns_match_frame(&patterns, interner_key(names, id));
	return NULL;
}

static void count_calls(struct tally *tally, const bool *is_subject)
{
	const uint32_t *names = tally->path.names;
	bool wants_callers = tally->ranking->relation == RELATION_CALLERS;
	bool has_subject = is_subject[names[0]];
	for (uint32_t caller = 0, callee = 1; callee < tally->path.depth; callee++) {
		has_subject |= is_subject[names[callee]];
		if (tally->names[names[callee]].kind == NAME_KERNEL_SEPARATOR)
			continue;
		if (is_subject[names[wants_callers ? callee : caller]])
			count_frame(tally, wants_callers ? caller : callee,
			            callee == tally->self_level);
		caller = callee;
	}
	if (has_subject)
		add(tally, &tally->ranking->subject, MEASURE_TOTAL);
	if (is_subject[names[tally->self_level]])
		add(tally, &tally->ranking->subject, MEASURE_SELF);
}

struct error *rank_neighbours(const struct profile *profile, enum relation relation,
                              const char *pattern, struct ranking *ranking)
{
	SCOPED(tally) tally = tally_create(profile, ranking);
	AUTO_FREE bool *is_subject = NEW_ARRAY(bool, interner_count(&profile->names));
	TRY(find_subjects(&tally, pattern, is_subject));

	ranking->relation = relation;
	ranking->subject.name = slice_of(pattern);
	for (uint32_t id = 0; id < profile_path_count(profile); id++)
		if (take_stack(&tally, id))
			count_calls(&tally, is_subject);
	if (!ranking->subject.of[MEASURE_TOTAL])
		return error_new("no frame matches '%s'", pattern);
	sort_frames(ranking);
	return NULL;
}
