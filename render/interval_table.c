#include "render/state_tables.h"

enum {
	COLUMN_TID,
	COLUMN_COMM,
	COLUMN_STATE,
	COLUMN_START,
	COLUMN_END,
	COLUMN_LENGTH,
	COLUMN_CPU,
	COLUMN_WAKER_TID,
	COLUMN_WAKER,
	COLUMN_PID,
	COLUMN_REASON,
	COLUMN_CAUSE,
	COLUMN_CULPRIT_TID,
	COLUMN_STACK
};

static const struct column columns[] = {
	[COLUMN_TID] = {"tid", "TID", CELL_ID},
	[COLUMN_COMM] = {"comm", "THREAD", CELL_TEXT},
	[COLUMN_STATE] = {"state", "STATE", CELL_TEXT},
	[COLUMN_START] = {"start_ns", "START", CELL_TIMESTAMP},
	[COLUMN_END] = {"end_ns", NULL, CELL_TIMESTAMP},
	[COLUMN_LENGTH] = {NULL, "LENGTH", CELL_DURATION},
	[COLUMN_CPU] = {"cpu", "CPU", CELL_ID},
	[COLUMN_WAKER_TID] = {"waker_tid", "WAKER TID", CELL_ID},
	[COLUMN_WAKER] = {"waker", "WAKER", CELL_TEXT},
	[COLUMN_PID] = {"pid", NULL, CELL_ID},
	[COLUMN_REASON] = {"reason", "REASON", CELL_TEXT},
	[COLUMN_CAUSE] = {"cause", "CAUSE", CELL_TEXT},
	[COLUMN_CULPRIT_TID] = {"culprit_tid", "CULPRIT TID", CELL_ID},
	[COLUMN_STACK] = {"stack", NULL, CELL_TEXT},
};

struct interval_row {
	uint64_t start;
	uint32_t track, slice;
};

struct interval_rows {
	const struct timeline *timeline;
	VEC(struct interval_row) list;
	VEC(char *) stacks; /* folded, by their index in the timeline */
};

static int compare_rows(const void *first, const void *second)
{
	const struct interval_row *a = first, *b = second;
	return COMPARE(a->start, b->start) ?: COMPARE(a->track, b->track);
}

static void fill_row(void *context, size_t index, struct cell *cells)
{
	const struct interval_rows *rows = context;
	const struct interval_row *row = &rows->list.items[index];
	const struct timeline_track *tracks = rows->timeline->tracks.items,
				    *track = &tracks[row->track];
	const struct timeline_slice *slice = &track->slices.items[row->slice];
	cells[COLUMN_TID].id = track->tid;
	cells[COLUMN_COMM].text = track->name;
	cells[COLUMN_STATE].text = state_name(slice->state);
	cells[COLUMN_START].ns = slice->start;
	cells[COLUMN_END].ns = slice->end;
	cells[COLUMN_LENGTH].ns = slice->end - slice->start;
	cells[COLUMN_CPU] = (struct cell){.is_null = slice->cpu == UNKNOWN_ID, .id = slice->cpu};

	const struct timeline_track *waker =
		slice->waker == NO_THREAD ? NULL : &tracks[slice->waker];
	cells[COLUMN_WAKER_TID] = (struct cell){.is_null = !waker, .id = waker ? waker->tid : 0};
	cells[COLUMN_WAKER] = (struct cell){.is_null = slice->waker_kind == WAKER_UNKNOWN,
	                                    .text = waker ? waker->name : "[interrupt]"};
	const struct slice_cause *cause = &track->causes.items[row->slice];
	cells[COLUMN_PID] = (struct cell){.is_null = track->pid == UNKNOWN_ID, .id = track->pid};
	cells[COLUMN_REASON] = (struct cell){.is_null = !cause->reason, .text = cause->reason};
	cells[COLUMN_CAUSE] = (struct cell){.is_null = !cause->kind, .text = cause->kind};
	int32_t culprit = cause->culprit == NO_THREAD ? UNKNOWN_ID : tracks[cause->culprit].tid;
	cells[COLUMN_CULPRIT_TID] = (struct cell){.is_null = culprit == UNKNOWN_ID, .id = culprit};
	const char *stack = rows->stacks.items[cause->stack];
	cells[COLUMN_STACK] = (struct cell){.is_null = !stack, .text = stack};
}

/* NULL if it has no frames. */
static char *fold_stack(struct stack stack)
{
	struct buffer text = {0};
	for (uint32_t i = 0; i < stack.user.count + stack.kernel.count; i++)
		buffer_printf(&text, "%s%s", i ? ";" : "",
		              (i < stack.user.count ? stack.user.items[i]
		                                    : stack.kernel.items[i - stack.user.count])
		                      ->label);
	return text.data;
}

void interval_table_write(FILE *out, const struct timeline *timeline, enum table_format format)
{
	struct interval_rows rows = {.timeline = timeline};
	for (uint32_t id = 0; id < timeline->tracks.count; id++) {
		const struct timeline_track *track = &timeline->tracks.items[id];
		for (uint32_t i = 0; i < track->slices.count; i++)
			if (track->slices.items[i].end > track->slices.items[i].start)
				vec_push(&rows.list, (struct interval_row){
							     track->slices.items[i].start, id, i});
	}
	VEC_EACH (stack, &timeline->stacks)
		vec_push(&rows.stacks, fold_stack(*stack));
	vec_sort(&rows.list, compare_rows);
	table_write(out,
	            &(struct table){columns, COUNT_OF(columns), rows.list.count, fill_row, &rows},
	            format);
	VEC_EACH (stack, &rows.stacks)
		free(*stack);
	vec_deinit(&rows.stacks);
	vec_deinit(&rows.list);
}
