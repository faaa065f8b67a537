/* Adds up the parts of the chosen work into changes, and judges their sum. */
#include <math.h>

#include "choice.h"
#include "frames/renames.h"
#include "model/thresholds.h"

/* The parts that have one key. */
struct sum {
	weight *of_run;
	double waits[COLUMN_COUNT], samples;
	uint64_t ns;
	const struct work_part *largest[COLUMN_COUNT];
	uint32_t topic; /* of a place: the sum that it is in */
};

struct sums {
	const struct choice *choice;
	struct interner keys;
	VEC(struct sum) list;
};

static void sums_deinit(struct sums *sums)
{
	VEC_EACH (sum, &sums->list)
		free(sum->of_run);
	vec_deinit(&sums->list);
	interner_deinit(&sums->keys);
}

static uint32_t add_to(struct sums *sums, const char *key, const struct chosen *chosen,
                       const struct work_part *part)
{
	const struct choice *choice = sums->choice;

	enum profile_column side = chosen->capture->side;
	uint32_t id = intern(&sums->keys, slice_of(key));
	struct sum *sum = vec_slot(&sums->list, id);
	sum->of_run = sum->of_run ?: NEW_ARRAY(weight, choice->runs.count);
	sum->of_run[chosen - choice->runs.items] += weight_of_ns(part->ns);
	sum->waits[side] +=
		(double)part->waits / chosen->units / (double)choice->scales.run_count[side];
	sum->samples += (double)part->samples;
	if (!sum->largest[side] || part->ns > sum->largest[side]->ns)
		sum->largest[side] = part;
	return id;
}

/* Whether a function's time changed by more than the chance of sampling explains. */
static bool stands_out(const struct choice *choice, const struct sum *function)
{
	struct change change = comparison_judge(&choice->scales, function->of_run);
	return (double)change_size(&change) * sqrt(function->samples) >
	       SAMPLING_DEVIATIONS *
	               (double)(change.mean[COLUMN_BEFORE] + change.mean[COLUMN_AFTER]);
}

static bool tells_functions(const struct choice *choice)
{
	return choice->shown & SHOWS_SAMPLES && !(choice->differing & SHOWS_FUNCTIONS);
}

static const char *topic_of(struct sums *functions, const struct work_part *part, bool *is_diffuse)
{
	const struct choice *choice = functions->choice;
	*is_diffuse = part->sort == PART_RUNNING;
	if (choice->differing & SHOWS_MACHINE && (part->is_outside || part->sort == PART_NOISE))
		return part->is_outside ? "outside" : "noise";
	if (part->sort == PART_WAIT && choice->differing & (SHOWS_CGROUPS | SHOWS_DISKS) &&
	    (part->cause.kind == CAUSE_DISK || part->cause.kind == CAUSE_THROTTLED ||
	     part->cause.kind == CAUSE_MEMORY))
		return cause_kind_name(part->cause.kind);
	if (!part->function || !tells_functions(choice))
		return part->topic;
	const struct sum *function = vec_slot(
		&functions->list, interner_find(&functions->keys, slice_of(part->function)));
	*is_diffuse = !stands_out(choice, function);
	return *is_diffuse ? (function->largest[COLUMN_AFTER] ?: function->largest[COLUMN_BEFORE])
	                             ->topic
	                   : part->function;
}

static enum profile_column larger_side(const struct change *change)
{
	return change_delta(change) < 0 ? COLUMN_BEFORE : COLUMN_AFTER;
}

/* A cause that is mostly new is told as trace-report tells it, and any other by the part that
 * changed most. */
static void describe(const struct measurements *measurements, const struct choice *choice,
                     const struct work_part *part, struct work_change *change)
{
	enum profile_column side = larger_side(&change->time);
	const struct diagnosis *whole = &measurements->causes.diagnoses.items[part->diagnosis];
	bool is_new = part->sort == PART_WAIT && part->cause.kind == whole->cause.kind &&
	              change->time.mean[side] > 2 * change->time.mean[!side];
	change->cause = is_new ? whole->cause : part->cause;
	change->next = whole->next;
	change->is_noise = is_noise(choice, part);
	if (change->is_diffuse || part->sort >= PART_OWN_CROWD) {
		change->cause.culprit.activity.site = (struct call_site){0};
		change->cause.culprit.stack_depth = 0;
		change->cause.culprit.share = 1;
	}
	if (part->sort == PART_ORDINARY) {
		change->cause.kind = CAUSE_CPU_CONTENTION;
		change->cause.rule = WAIT_ORDINARY;
		change->cause.culprit =
			(struct culprit){.activity.actor = {.pid = UNKNOWN_ID, .tid = UNKNOWN_ID}};
	}
	change->is_diffuse &= tells_functions(choice);
}

static void list_changes(const struct measurements *measurements, const struct choice *choice,
                         struct work_diff *diff)
{
	SCOPED(sums) functions = {.choice = choice}, topics = functions, places = functions;
	VEC_EACH (run, &choice->runs)
		VEC_EACH (part, &run->work->parts)
			if (part->function && counts_part(choice, part))
				add_to(&functions, part->function, run, part);
	VEC_EACH (run, &choice->runs)
		VEC_EACH (part, &run->work->parts) {
			if (!counts_part(choice, part))
				continue;
			bool is_diffuse;
			const char *name = topic_of(&functions, part, &is_diffuse);
			AUTO_FREE char *whole = string_format(
				"%d%s%s", is_noise(choice, part), name,
				name == part->topic && !(choice->differing & SHOWS_FUNCTIONS)
					? part->site
					: "");
			uint32_t topic = add_to(&topics, whole, run, part);
			vec_slot(&diff->changes, topic)->is_diffuse = is_diffuse;
			AUTO_FREE char *key = string_format("%u;%s%s", topic, part->role,
			                                    is_diffuse ? "" : part->place);
			uint32_t place = add_to(&places, key, run, part);
			places.list.items[place].topic = topic;
		}
	for (size_t i = 0; i < topics.list.count; i++) {
		diff->changes.items[i].time =
			comparison_judge(&choice->scales, topics.list.items[i].of_run);
		memcpy(diff->changes.items[i].waits, topics.list.items[i].waits,
		       sizeof topics.list.items[i].waits);
	}
	AUTO_FREE weight *most = NEW_ARRAY(weight, topics.list.count);
	VEC_EACH (place, &places.list) {
		struct work_change *change = &diff->changes.items[place->topic];
		struct change own = comparison_judge(&choice->scales, place->of_run);
		enum profile_column side = larger_side(&change->time);
		if (!place->largest[side] || own.mean[side] < own.mean[!side] + most[place->topic])
			continue;
		most[place->topic] = change_size(&own);
		topics.list.items[place->topic].largest[side] = place->largest[side];
	}
	for (size_t i = 0; i < topics.list.count; i++) {
		struct work_change *change = &diff->changes.items[i];
		const struct work_part *const *largest = topics.list.items[i].largest;
		describe(measurements, choice,
		         largest[larger_side(&change->time)] ?: largest[COLUMN_BEFORE], change);
	}
}

static int larger_change_first(const void *a, const void *b)
{
	const struct work_change *left = a, *right = b;
	return COMPARE(change_size(&right->time), change_size(&left->time)) ?: COMPARE(right->time.mean[COLUMN_AFTER], left->time.mean[COLUMN_AFTER]) ?: COMPARE(left->cause.kind, right->cause.kind);
}

static void fold(const struct measurements *measurements, const struct choice *choice,
                 struct profile *profile)
{
	const struct interner *names = &measurements->stacks.names;
	AUTO_FREE uint32_t *stable = NEW_ARRAY(uint32_t, interner_count(names));
	for (uint32_t id = 0; id < interner_count(names); id++) {
		SCOPED(buffer) name = {0};
		append_stable_name(&name, interner_key(names, id));
		stable[id] = profile_name(profile, buffer_slice(&name));
	}
	profile->is_differential = true;
	profile_set_unit(profile, "us");
	AUTO_VEC VEC(uint32_t) frames = {0};
	VEC_EACH (run, &choice->runs) {
		enum profile_column side = run->capture->side;
		double divisor = run->units * (double)choice->scales.run_count[side];
		VEC_EACH (line, &run->work->lines) {
			const struct work_part *part = &run->work->parts.items[line->part];
			struct path path = profile_path(&measurements->stacks, line->path);
			bool lacks_stack = part->sort == PART_RUNNING
			                           ? choice->differing & SHOWS_SAMPLES
			                           : choice->differing & SHOWS_STACKS;
			frames.count = 0;
			for (uint32_t i = 0; i < path.depth; i++)
				if (!lacks_stack || i < 2 || i + 1 == path.depth)
					vec_push(&frames, stable[path.names[i]]);
			if (counts_part(choice, part))
				profile_add(profile, (struct path){frames.items, frames.count},
				            side,
				            weight_of_ns(llround((double)line->ns / divisor)));
		}
	}
}

static void note_recordings(const struct choice *choice, struct findings *findings)
{
	static const char *const names[] = {
		"the stacks of waits",  "wakeups", "the whole machine",
		"CPU samples",          "cgroups", "the disks' requests",
		"the program's symbols"};
	SCOPED(buffer) list = {0};
	for (size_t bit = 0; bit < COUNT_OF(names); bit++)
		if (choice->differing >> bit & 1)
			buffer_printf(&list, "%s%s", list.length ? "; " : "", names[bit]);
	if (list.length)
		findings_add(findings, "different-recordings", "record both with one command line",
		             "the captures were recorded differently, so only what all show is "
		             "compared, "
		             "and recording may have cost one of them more. Not in all: %s",
		             list.data);
}

static bool misses_requests(const struct choice *choice)
{
	return choice->unit == PER_WAKEUP && choice->sign == SIGN_OF_INPUT && choice->is_saturated;
}

/* Whether it is slower by another count of its requests, and not by the chosen one. */
static bool may_hide_growth(const struct choice *choice, const struct change *own, double margin)
{
	double after = (double)own->mean[COLUMN_AFTER],
	       bar = (1 + margin) * (double)own->mean[COLUMN_BEFORE];
	return choice->unit == PER_WAKEUP && after <= bar && after * (1 + choice->overcount) > bar;
}

/* Returns whether the work may have become slower in a way that its changes leave out. */
static bool note_blind_spots(const struct choice *choice, double margin, struct work_diff *diff)
{
	size_t known = diff->findings.list.count;
	double before_ns = diff->sides[COLUMN_BEFORE].elapsed_ns,
	       longer_ns = diff->sides[COLUMN_AFTER].elapsed_ns - before_ns;
	weight seen = diff->all.mean[COLUMN_AFTER] -
	              MIN(diff->own.mean[COLUMN_BEFORE], diff->own.mean[COLUMN_AFTER]);
	if (choice->is_fixed && choice->unit != PER_GIVEN &&
	    longer_ns > fmax(margin * before_ns, LEAST_DELAY_NS) &&
	    longer_ns > 2 * diff->sides[COLUMN_AFTER].units * (double)ns_of_weight(seen))
		findings_add(&diff->findings, "unexplained-change",
		             "compare wall-fold's profiles with fold-diff",
		             "the run took %s longer, which its changes do not explain: its "
		             "threads idled, waited for something that was not recorded, or ran "
		             "one after another",
		             format_duration((uint64_t)longer_ns).text);
	if (choice->unit != PER_RUN && ~choice->shown & SHOWS_WAITS)
		findings_add(&diff->findings, "unknown-waits", "record both with trace-record",
		             "without wakeups and stacks in every capture, waiting cannot be told "
		             "from idling");
	double naps[COLUMN_COUNT] = {0};
	VEC_EACH (run, &choice->runs)
		naps[run->capture->side] += (double)run->work->naps / run->units /
		                            (double)diff->sides[run->capture->side].captures;
	if ((choice->unit == PER_WAKEUP || choice->unit == PER_GIVEN) &&
	    2 * naps[COLUMN_AFTER] > 1 && naps[COLUMN_BEFORE] < CHANCE_SHARE * naps[COLUMN_AFTER])
		findings_add(
			&diff->findings, "unknown-waits", "record both with trace-record",
			"%s has a new wait in most requests, and what ends it was not recorded",
			diff->program);
	if (misses_requests(choice))
		findings_add(&diff->findings, "unknown-load",
		             "say what got done, with --per or --requests",
		             "%s is so busy that most requests need no wakeup, so how many it "
		             "served is not known",
		             diff->program);
	else if (may_hide_growth(choice, &diff->own, margin))
		findings_add(&diff->findings, "unknown-load",
		             "say what got done, with --per or --requests",
		             "the wakeups that %s got and gave do not agree on how many requests "
		             "it served",
		             diff->program);
	VEC_EACH (change, &diff->changes)
		if (change->is_noise && change->cause.rule == WAIT_REMOTE &&
		    change_delta(&change->time) > 0 &&
		    exceeds(&change->time, SAME_WORK_SHARE, diff->all.mean[COLUMN_BEFORE]))
			findings_add(&diff->findings, "unrecorded-peers",
			             "record with trace-record -a",
			             "%s waits longer for messages from outside: its server is "
			             "slower, or its clients ask less often",
			             diff->program);
	VEC_EACH (run, &choice->runs)
		if (run->work->lost_ns > run->work->busy_ns)
			findings_add(&diff->findings, "uncertain-time", NULL,
			             "%s: what %s did for %s is not in the capture",
			             run->capture->name, run->work->comm,
			             format_duration(run->work->lost_ns).text);
	return diff->findings.list.count > known;
}

/* A faster or slower machine neither doubles one cause nor changes a sleep. */
static bool is_beyond_chance(const struct work_diff *diff)
{
	if (diff->sides[COLUMN_BEFORE].captures > 1 && diff->sides[COLUMN_AFTER].captures > 1)
		return true;
	enum profile_column side = larger_side(&diff->own);
	VEC_EACH (change, &diff->changes)
		if (!change->is_noise && larger_side(&change->time) == side)
			return exceeds(&change->time, CHANCE_SHARE, diff->own.mean[!side]) &&
			       (change->cause.rule == WAIT_TIMER ||
			        change->time.mean[side] > 2 * change->time.mean[!side]);
	return false;
}

static void judge(const struct choice *choice, double limit, struct work_diff *diff)
{
	diff->all = total_change(choice, true);
	diff->own = total_change(choice, false);
	double margin = fmin(limit, is_beyond_chance(diff) ? CHANCE_SHARE : SAME_WORK_SHARE);
	bool is_blind = note_blind_spots(choice, fmin(limit, CHANCE_SHARE), diff),
	     knows_load = choice->unit != PER_SECOND && choice->unit != PER_CPU_SECOND;
	if (!knows_load)
		findings_add(&diff->findings, "unknown-load",
		             "say what got done, with --per, --requests or --between",
		             "the captures have neither a whole run nor requests to count, so how "
		             "much work got done is not known");
	/* Noise is an answer too, where it is the largest change and another program's doing. */
	const struct work_change *first = diff->changes.count ? diff->changes.items : NULL;
	weight least = diff->all.mean[!larger_side(&diff->all)];
	diff->is_due_to_noise = first && first->is_noise && first->cause.rule == WAIT_RUNNABLE &&
	                        first->cause.culprit.activity.actor.comm &&
	                        exceeds(&first->time, SAME_WORK_SHARE, least) &&
	                        exceeds(&diff->all, SAME_WORK_SHARE, least);
	struct change total = diff->is_due_to_noise ? diff->all : diff->own;
	/* One cause that varies much between runs must not hide the steady changes of others. */
	signed_weight steady = 0;
	VEC_EACH (change, &diff->changes)
		steady += !change->is_noise && change_is_real(&change->time)
		                  ? change_delta(&change->time)
		                  : 0;
	if ((steady > 0) == (change_delta(&total) > 0) &&
	    (double)weight_magnitude(steady) > margin * (double)total.mean[!larger_side(&total)])
		total.verdict = change_delta(&total) > 0 ? VERDICT_GREW : VERDICT_SHRANK;
	bool is_uneven =
		total.verdict == VERDICT_NOISE &&
		(double)change_delta(&total) > SAME_WORK_SHARE * (double)total.mean[COLUMN_BEFORE];
	if (is_uneven)
		findings_add(&diff->findings, "uneven-runs", "record more of them",
		             "the runs of one side differ as much as the sides do");
	bool may_do_less = !knows_load && first && first->cause.rule == WAIT_RUNNING;
	bool may_idle = !knows_load && first && first->cause.kind == CAUSE_UNKNOWN;
	/* A count that is too low makes all CPU time seem to grow, but makes up no wait. */
	signed_weight in_waits = 0;
	VEC_EACH (change, &diff->changes)
		in_waits += change->is_noise || change->cause.rule == WAIT_RUNNING
		                    ? 0
		                    : change_delta(&change->time);
	bool may_do_more = misses_requests(choice) && 2 * in_waits < change_delta(&diff->own);
	if (may_idle || may_do_more || !exceeds(&total, margin, total.mean[!larger_side(&total)]))
		diff->outcome = is_blind || is_uneven || choice->has_stranger || !knows_load
		                        ? DIFF_UNKNOWN
		                        : DIFF_SAME;
	else
		diff->outcome = change_delta(&total) > 0  ? DIFF_SLOWER
		                : is_blind || may_do_less ? DIFF_UNKNOWN
		                                          : DIFF_FASTER;
}

struct error *compare_work(const struct measurements *measurements, double limit,
                           struct work_diff *diff)
{
	SCOPED(choice) choice = {0};
	TRY(choose_work(measurements, &choice, &diff->findings));
	diff->unit = choice.unit == PER_WAKEUP && choice.sign != SIGN_OF_INPUT ? PER_REQUEST
	                                                                       : choice.unit;
	VEC_EACH (run, &choice.runs) {
		struct diff_side *side = &diff->sides[run->capture->side];
		side->name = side->name ?: run->capture->name;
		side->captures = choice.scales.run_count[run->capture->side];
		side->units += run->units / (double)side->captures;
		side->elapsed_ns += (double)run->work->elapsed_ns / (double)side->captures;
		diff->program = run->work->comm;
	}
	note_recordings(&choice, &diff->findings);
	list_changes(measurements, &choice, diff);
	vec_sort(&diff->changes, larger_change_first);
	judge(&choice, limit, diff);
	fold(measurements, &choice, &diff->profile);
	return NULL;
}
