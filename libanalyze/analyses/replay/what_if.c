/* Compares a changed replay with an unchanged one. */
#include <math.h>

#include "base/parallel.h"
#include "replay.h"

/* A replay that misses the recording by more than this predicts nothing. */
#define FAITHFUL_ERROR 0.15
#define TRIAL_FACTOR 2
enum {
	MAX_TRIED_DIAGNOSES = 10,
	MOST_TRIALS_AT_ONCE = 4, /* each takes 16 bytes an act */
	PACED_PART = 10,
	/* A report spends on its gains so many acts, and one for every few of the capture's
	   intervals. */
	FREE_ACTS = 20000,
	INTERVALS_PER_ACT = 6,
	/* About so many come of each interval of the work, with its servers and cues. */
	ACTS_PER_INTERVAL = 4,
};

struct replay {
	struct script script;
	struct arena *strings;
	VEC(const struct diagnosis *) diagnoses; /* those that `script.lost` has */
	struct performance unchanged;
	struct baseline work;
	thread_id named; /* whose name the work has */
};

static void replay_deinit(struct replay *replay)
{
	script_deinit(&replay->script);
	vec_deinit(&replay->diagnoses);
}

static void staging_deinit(struct staging *staging)
{
	free(staging->ns);
}

static struct staging stage_cpus(const struct script *script, uint64_t asked)
{
	double cpus = asked ? (double)asked : script->cpus;
	struct staging staging = {NEW_ARRAY(double, script->acts.count),
	                          MAX(cpus - script->others_cpus, 1),
	                          .is_bound = cpus > script->cpus};
	for (size_t i = 0; i < script->acts.count; i++) {
		const struct act *act = &script->acts.items[i];
		if (act->sort > ACT_QUEUED || is_found_again(script, act))
			continue;
		staging.ns[i] = (double)(act->end - act->start) *
		                (act->sort == ACT_QUEUED ? script->cpus / cpus : 1);
	}
	return staging;
}

static void describe_work(struct replay *replay, struct performance unchanged)
{
	replay->unchanged = unchanged;
	const struct script *script = &replay->script;
	const struct cast *cast = &script->cast;
	const struct trace *trace = cast->graph->history->trace;
	struct baseline *work = &replay->work;
	*work = (struct baseline){.threads = cast->work_count,
	                          .cpus = script->cpus,
	                          .start = cast->window.from,
	                          .elapsed_ns = cast->window.to - cast->window.from,
	                          .replayed_ns = (uint64_t)replay->unchanged.elapsed_ns,
	                          .busy_ns = (uint64_t)replay->unchanged.busy_ns};
	work->is_faithful =
		fabs(replay->unchanged.elapsed_ns / (double)work->elapsed_ns - 1) <= FAITHFUL_ERROR;
	thread_id named = cast->threads.items[0];
	for (size_t i = 0; i < cast->work_count; i++) {
		thread_id id = cast->threads.items[i];
		const struct thread_history *past = &cast->graph->history->threads.items[id];
		named = past->start < cast->graph->history->threads.items[named].start ? id : named;
		work->is_ongoing |= past->end > cast->graph->query->window.to ||
		                    (past->intervals.items[past->intervals.count - 1].is_open &&
		                     past->end - cast->of[id].end < work->elapsed_ns / PACED_PART);
	}
	replay->named = named;
	work->name = arena_string(replay->strings, thread_actor(trace, named).comm);
	uint64_t paused_ns = 0;
	VEC_EACH (act, &script->acts)
		paused_ns += act->sort == ACT_UNTIL || (act->is_pause && act->rule == WAIT_TIMER)
		                     ? act->end - act->start
		                     : 0;
	work->is_paced = paused_ns > work->elapsed_ns / PACED_PART;
}

/* The cast has its work, and `diagnoses` are listed. False if there would be over `most_acts`. */
static bool prepare(struct replay *replay, size_t most_acts)
{
	cast_complete(&replay->script.cast);
	if (!script_write(&replay->script, most_acts))
		return false;
	script_blame(&replay->script, replay->diagnoses.items, replay->diagnoses.count);
	return true;
}

/* A quota, like a lock, takes a larger share once the work asks for more in less time. */
static bool has_waits_that_may_grow(const struct script *script, const struct staging *staging,
                                    double elapsed_ns)
{
	double ns = 0;
	for (size_t i = 0; i < script->acts.count; i++) {
		const struct act *act = &script->acts.items[i];
		enum cause_kind kind = wait_rules[act->rule].kind;
		bool is_as_it_was =
			staging->ns[i] > (1 - FAITHFUL_ERROR) * (double)(act->end - act->start);
		if (act->sort == ACT_DELAY && is_as_it_was &&
		    (kind == CAUSE_UNKNOWN || (cause_is_stall(kind) && act->rule != WAIT_RUNNABLE)))
			ns += staging->ns[i];
	}
	return ns > elapsed_ns / PACED_PART;
}

/* What the unchanged replay gets wrong is taken to be wrong in the same proportion. */
static struct prediction predict(const struct replay *replay, const struct staging *staging,
                                 struct performance changed)
{
	const struct cast *cast = &replay->script.cast;
	const struct thread_role *roles = cast->graph->roles.of;
	thread_id limiting = changed.limit.thread;
	/* The work goes by one name, whichever of its like threads happens to end last. */
	changed.limit.comm =
		cast->of[limiting].part == PART_WORK &&
				roles[limiting].role == roles[replay->named].role
			? replay->work.name
			: arena_string(replay->strings,
	                               thread_actor(cast->graph->history->trace, limiting).comm);
	return (struct prediction){
		replay->work,
		.predicted_ns =
			(uint64_t)llround(changed.elapsed_ns / replay->unchanged.elapsed_ns *
	                                  (double)replay->work.elapsed_ns),
		.busy_ns = (uint64_t)changed.busy_ns,
		.is_bound = staging->is_bound ||
	                    has_waits_that_may_grow(&replay->script, staging, changed.elapsed_ns),
		.limit = changed.limit};
}

static struct prediction predict_removal(const struct replay *replay, size_t index)
{
	SCOPED(staging) staging = stage_cpus(&replay->script, 0);
	stage_removal(&replay->script, replay->diagnoses.items[index],
	              &replay->script.lost.items[index], &staging);
	return predict(replay, &staging, perform(&replay->script, &staging));
}

/* What a thread would have done after a hang is in no capture, and nor are unrecorded clients. */
static bool can_be_removed(const struct diagnosis *diagnosis)
{
	return diagnosis->cause.kind != CAUSE_HANG && diagnosis->cause.rule != WAIT_UNSEEN_QUEUE &&
	       diagnosis->cause.rule != WAIT_UNREACHABLE;
}

/* Changes that are staged, and wait to be performed together. The very first is no change. */
struct trials {
	struct replay *replay;
	struct forecast *forecast;
	size_t count;
	struct trial {
		const struct script *script;
		struct staging staging;
		struct performance performance;
		const char *change;
		const struct cause *removed;
		bool spares_others;
	} list[MOST_TRIALS_AT_ONCE];
};

static void trials_deinit(struct trials *trials)
{
	while (trials->count)
		staging_deinit(&trials->list[--trials->count].staging);
}

static void *perform_trial(void *argument)
{
	struct trial *trial = argument;
	trial->performance = perform(trial->script, &trial->staging);
	return NULL;
}

static void add_predictions(struct trials *trials)
{
	void *each[MOST_TRIALS_AT_ONCE];
	for (size_t i = 0; i < trials->count; i++)
		each[i] = &trials->list[i];
	run_in_parallel(perform_trial, each, trials->count);
	for (struct trial *trial = trials->list; trial < trials->list + trials->count; trial++) {
		if (!trial->change) {
			describe_work(trials->replay, trial->performance);
		} else if (trials->replay->work.is_faithful) {
			struct prediction prediction =
				predict(trials->replay, &trial->staging, trial->performance);
			prediction.change = trial->change;
			prediction.removed = trial->removed;
			prediction.spares_others = trial->spares_others;
			vec_push(&trials->forecast->predictions, prediction);
		}
	}
	trials_deinit(trials);
}

static void push_trial(struct trials *trials, struct trial trial)
{
	trials->list[trials->count++] = trial;
	if (trials->count >= MIN(thread_limit(), MOST_TRIALS_AT_ONCE))
		add_predictions(trials);
}

/* It can fail only for a change that the user gave. */
static struct error *add_trial(struct trials *trials, const struct diagnosis_report *report,
                               const struct change_list *changes)
{
	const struct replay *replay = trials->replay;
	const struct script *script = &replay->script;
	SCOPED(staging) staging = stage_cpus(script, changes->cpus);
	SCOPED(buffer) words = {0};
	const struct cause *removed = NULL;
	bool spares_others = false;
	for (size_t i = 0; i < replay->diagnoses.count; i++) {
		uint64_t rank = replay->diagnoses.items[i] - report->diagnoses.items + 1;
		bool is_asked = false;
		VEC_EACH (asked, &changes->removed)
			is_asked |= *asked == rank;
		if (!is_asked)
			continue;
		stage_removal(script, replay->diagnoses.items[i], &script->lost.items[i], &staging);
		buffer_printf(&words, " --remove %zu", (size_t)rank);
		removed = &replay->diagnoses.items[i]->cause;
		spares_others |= !script->lost.items[i].list.count;
	}
	VEC_EACH (speedup, &changes->speedups) {
		if (!stage_speedup(script, *speedup, &staging) && !trials->forecast->is_ranking)
			return error_new(
				"%s: no stack has the function '%s'; what-if without a change "
				"lists the heavy ones",
				report->captures.items->name, speedup->function);
		buffer_printf(&words, " --faster %s:%g", speedup->function, speedup->factor);
	}
	if (changes->cpus)
		buffer_printf(&words, " --cpus %zu", (size_t)changes->cpus);
	/* The unchanged replay has been performed, and missed the recording. */
	if (replay->work.elapsed_ns && !replay->work.is_faithful)
		return NULL;
	bool is_one_removal =
		changes->removed.count == 1 && !changes->speedups.count && !changes->cpus;
	push_trial(trials, (struct trial){script, staging,
	                                  .change = arena_string(replay->strings, words.data + 1),
	                                  is_one_removal ? removed : NULL, spares_others});
	staging.ns = NULL;
	return NULL;
}

static int larger_gain_first(const void *a, const void *b)
{
	const struct prediction *left = a, *right = b;
	/* Differences of under a hundredth are beyond the method, and latency decides instead. */
	uint64_t unit = left->work.elapsed_ns / 100 + 1;
	return COMPARE((left->predicted_ns + unit / 2) / unit, (right->predicted_ns + unit / 2) / unit)
	       ?: COMPARE(left->busy_ns, right->busy_ns) ?: strcmp(left->change, right->change);
}

static struct error *try_each_change(struct trials *trials, const struct diagnosis_report *report)
{
	VEC_EACH (diagnosis, &trials->replay->diagnoses) {
		uint64_t rank = *diagnosis - report->diagnoses.items + 1;
		TRY(add_trial(trials, report, &(struct change_list){.removed = {&rank, 1, 1}}));
	}
	AUTO_VEC struct function_list heavy = {0};
	list_heavy_functions(&trials->replay->script, &heavy);
	VEC_EACH (name, &heavy.names) {
		struct speedup speedup = {*name, TRIAL_FACTOR};
		TRY(add_trial(trials, report, &(struct change_list){.speedups = {&speedup, 1, 1}}));
	}
	return NULL;
}

struct error *forecast_changes(struct graph *graph, struct diagnosis_report *report,
                               const struct change_list *changes, struct forecast *forecast)
{
	const char *name = report->captures.items->name;
	const struct diagnosis *diagnoses = report->diagnoses.items;
	size_t count = report->diagnoses.count, tried = 0;
	forecast->is_ranking =
		!changes->removed.count && !changes->speedups.count && !changes->cpus;
	VEC_EACH (rank, &changes->removed) {
		if (*rank > count)
			return error_new("%s: there is no diagnosis %zu; trace-report lists %zu",
			                 name, (size_t)*rank, count);
		if (!can_be_removed(&diagnoses[*rank - 1]))
			return error_new("%s: diagnosis %zu %s", name, (size_t)*rank,
			                 diagnoses[*rank - 1].cause.kind == CAUSE_HANG
			                         ? "is a hang, and the capture cannot show what "
			                           "would follow it"
			                         : "delays clients whose waits were not recorded, "
			                           "so they cannot be replayed");
		tried = MAX(tried, *rank);
	}
	SCOPED(replay) replay = {.strings = &report->strings};
	for (size_t i = 0; i < (forecast->is_ranking ? MIN(count, MAX_TRIED_DIAGNOSES) : tried);
	     i++)
		if (can_be_removed(&diagnoses[i]))
			vec_push(&replay.diagnoses, &diagnoses[i]);
	cast_init(&replay.script.cast, graph, graph->query->window, count ? diagnoses : NULL);
	if (!replay.script.cast.work_count)
		return error_new("%s: the threads did no work that could be replayed", name);
	if (!prepare(&replay, UINT32_MAX / 2))
		return error_new("%s: the work is too long to replay; choose a part with --time",
		                 name);
	SCOPED(trials) trials = {&replay, .forecast = forecast};
	push_trial(&trials,
	           (struct trial){&replay.script, .staging = stage_cpus(&replay.script, 0)});
	TRY(forecast->is_ranking ? try_each_change(&trials, report)
	                         : add_trial(&trials, report, changes));
	add_predictions(&trials);
	forecast->work = replay.work;
	vec_sort(&forecast->predictions, larger_gain_first);
	return NULL;
}

/* Whether a diagnosis took about the same share of the part replayed as of the whole. */
static bool is_typical(const struct replay *replay, size_t index, double scale)
{
	double ns = 0, whole_ns = 0;
	VEC_EACH (loss, &replay->script.lost.items[index].list)
		ns += (double)loss->ns * scale;
	VEC_EACH (victim, &replay->diagnoses.items[index]->victims)
		whole_ns +=
			replay->script.cast.of[victim->thread].part ? (double)victim->delay_ns : 0;
	return fabs(ns - whole_ns) < FAITHFUL_ERROR * whole_ns;
}

/* Of work that is too long for the budget, the middle part stands for the whole. */
static void replay_for_gains(struct replay *replay, struct diagnosis_report *report, size_t budget)
{
	struct cast *cast = &replay->script.cast;
	struct graph *graph = cast->graph;
	struct window whole = cast->window;
	size_t acts = 0;
	VEC_EACH (thread, &cast->threads)
		acts += ACTS_PER_INTERVAL * graph->history->threads.items[*thread].intervals.count;
	if (acts > budget) {
		uint64_t margin = (uint64_t)((double)(whole.to - whole.from) *
		                             (1 - (double)budget / (double)acts) / 2);
		cast_deinit(cast);
		cast_init(cast, graph, (struct window){whole.from + margin, whole.to - margin},
		          replay->diagnoses.items[0]);
	}
	if (!cast->work_count || !prepare(replay, budget))
		return;
	SCOPED(staging) unchanged = stage_cpus(&replay->script, 0);
	describe_work(replay, perform(&replay->script, &unchanged));
	if (!replay->work.is_faithful)
		return;
	double scale = (double)(whole.to - whole.from) / (double)replay->work.elapsed_ns;
	replay->work.is_from_part = acts > budget;
	replay->work.elapsed_ns = whole.to - whole.from;
	replay->work.replayed_ns = (uint64_t)((double)replay->work.replayed_ns * scale);
	for (size_t i = 0; i < replay->diagnoses.count; i++)
		if (acts <= budget || is_typical(replay, i, scale))
			report->diagnoses
				.items[replay->diagnoses.items[i] - report->diagnoses.items]
				.gain = predict_removal(replay, i);
}

void add_gains(struct graph *graph, struct diagnosis_report *report)
{
	size_t budget = 0;
	VEC_EACH (past, &graph->history->threads)
		budget += past->intervals.count;
	budget = FREE_ACTS + budget / INTERVALS_PER_ACT;
	AUTO_VEC VEC(struct diagnosis *) left = {0};
	VEC_EACH (diagnosis, &report->diagnoses)
		if (diagnosis->capture + 1 == report->captures.count && can_be_removed(diagnosis) &&
		    left.count < MAX_TRIED_DIAGNOSES)
			vec_push(&left, diagnosis);
	/* Diagnoses that delay the same work share its script. */
	while (left.count) {
		SCOPED(replay) replay = {.strings = &report->strings};
		const struct cast *cast = &replay.script.cast;
		cast_init(&replay.script.cast, graph, graph->query->window, left.items[0]);
		size_t kept = 0;
		for (size_t i = 0; i < left.count; i++)
			if (!i ||
			    cast->of[left.items[i]->victims.items[0].thread].part == PART_WORK)
				vec_push(&replay.diagnoses, left.items[i]);
			else
				left.items[kept++] = left.items[i];
		left.count = kept;
		replay_for_gains(&replay, report, kept ? budget / 2 : budget);
		budget -= MIN(budget, replay.script.acts.count);
	}
}
