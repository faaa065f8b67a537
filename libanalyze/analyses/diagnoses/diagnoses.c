/* Groups the blame of a capture into diagnoses. */
#include "base/weighed_id.h"
#include "listing.h"

/* Each burst costs another look at part of the history. */
enum { MAX_BURSTS = 4 };

static void add_cause(struct examination *examination, uint32_t index,
                      struct diagnosis_report *report)
{
	const struct blamed_cause *cause = &examination->blame.causes.items[index];
	AUTO_VEC struct loss_list notable = {0};
	if (cause->key.kind <= CAUSE_DEPENDENCY && cause->key.rule != WAIT_BRIEF_QUEUE &&
	    cause->ns >= LEAST_DELAY_NS)
		keep_notable(examination, cause->losses.items, cause->losses.count, &notable);
	if (notable.losses.count)
		add_diagnosis(examination,
		              (struct diagnosis){
				      blame_describe(&examination->blame, index, &report->strings),
				      .blamed_cause = index,
				      .key = (const void *)arena_copy(&report->strings,
		                                                      BYTES_OF(cause->key))},
		              &notable, report);
}

/* Looks again at the time in which a cause was worst for the victims that were left out. */
static void add_burst(struct examination *whole, struct weighed_id unlisted,
                      struct diagnosis_report *report)
{
	uint32_t index = unlisted.id;
	SCOPED(examination)
	part = {whole->graph, whole->is_victim, find_burst(whole, index, unlisted.weight),
	        .is_of_burst = true};
	if (part.window.from == part.window.to)
		return;
	examine(&part);
	const struct blamed_cause *cause = &whole->blame.causes.items[index];
	uint32_t same = blame_find(&part.blame, &cause->key);
	if (same == NO_ID)
		return;
	SCOPED(int_map) listed = {0};
	VEC_EACH (loss, &cause->losses)
		int_map_set(&listed, whole->blame.losses.items[*loss].thread,
		            whole->is_listed[*loss]);
	VEC_EACH (loss, &part.blame.causes.items[same].losses)
		part.is_listed[*loss] = int_map_get(&listed, part.blame.losses.items[*loss].thread);
	size_t first = report->diagnoses.count;
	add_cause(&part, same, report);
	add_via(&part, report, first);
	if (first < report->diagnoses.count)
		report->diagnoses.items[first].blamed_cause = index;
}

static void add_bursts(struct examination *examination, struct diagnosis_report *report)
{
	const struct blame *blame = &examination->blame;
	AUTO_VEC VEC(struct weighed_id) unlisted = {0};
	for (uint32_t index = 0; index < blame->causes.count; index++) {
		uint64_t ns = 0;
		VEC_EACH (loss, &blame->causes.items[index].losses)
			ns += examination->is_listed[*loss] ? 0 : blame->losses.items[*loss].ns;
		enum cause_kind kind = blame->causes.items[index].key.kind;
		if (cause_is_stall(kind) && kind != CAUSE_STRAGGLER &&
		    blame->causes.items[index].key.rule != WAIT_BRIEF_QUEUE && ns >= LASTING_NS / 2)
			vec_push(&unlisted, (struct weighed_id){ns, index});
	}
	vec_sort(&unlisted, heavier_id_first);
	for (size_t i = 0; i < MIN(unlisted.count, MAX_BURSTS); i++)
		add_burst(examination, unlisted.items[i], report);
}

/* Every machine has scripts that sleep between their rounds. */
static bool is_scripts_pause(const struct examination *examination,
                             const struct blamed_cause *cause)
{
	const struct graph *graph = examination->graph;
	if (!cause->losses.count || cause->key.role == NO_ID)
		return false;
	thread_id script = examination->blame.losses.items[cause->losses.items[0]].thread;
	return program_meaning_of(interner_key(&graph->roles.names, cause->key.role).data)
	               .only_sleeps &&
	       !graph_is_asked_about(graph, script);
}

static void add_diagnoses(struct examination *examination, struct diagnosis_report *report)
{
	const struct blame *blame = &examination->blame;
	size_t first = report->diagnoses.count;
	for (uint32_t index = 0; index < blame->causes.count; index++)
		if (!blame->causes.items[index].key.is_of_children)
			add_cause(examination, index, report);
	add_scattered_hog(examination, report);
	add_crowd(examination, report);
	/* A supervisor waits for its children all day, so they are the answer of last resort. */
	bool has_answer = false;
	for (size_t i = first; i < report->diagnoses.count; i++)
		has_answer |= !is_anonymous_crowding(&report->diagnoses.items[i].cause);
	for (uint32_t index = 0; !has_answer && index < blame->causes.count; index++)
		if (blame->causes.items[index].key.is_of_children &&
		    !is_scripts_pause(examination, &blame->causes.items[index]))
			add_cause(examination, index, report);
	add_via(examination, report, first);
	add_bursts(examination, report);
	drop_hogs_complaints(examination->graph, report, first);
}

void diagnose(struct graph *graph, struct diagnosis_report *report)
{
	const struct trace *trace = graph->history->trace;
	AUTO_FREE bool *is_victim = list_victims(graph);
	uint64_t start = MAX(scheduler_start_time(trace->scheduler), graph->query->window.from),
		 end = MAX(start,
	                   MIN(scheduler_end_time(trace->scheduler), graph->query->window.to));
	SCOPED(examination)
	examination = {graph,
	               is_victim,
	               {start, end},
	               .capture = {.name = arena_string(&report->strings, trace->info->name),
	                           .host = arena_string(&report->strings, trace->info->hostname),
	                           .start = start,
	                           .end = end,
	                           .first_event = scheduler_start_time(trace->scheduler)}};
	examine(&examination);
	size_t first = report->diagnoses.count;
	add_diagnoses(&examination, report);
	size_t count = report->diagnoses.count - first;
	add_doubts(&examination, count ? report->diagnoses.items + first : NULL, count);
	list_hottest(&examination, &report->strings);
	vec_push(&report->captures, examination.capture);
	diagnosis_report_sort(report);
}
