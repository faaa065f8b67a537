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
	COLUMN_WAKER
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
};

struct interval_row {
	uint64_t start;
	uint32_t track, slice;
};

struct interval_rows {
	const struct timeline *timeline;
	VEC(struct interval_row) list;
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
	vec_sort(&rows.list, compare_rows);
	table_write(out,
	            &(struct table){columns, COUNT_OF(columns), rows.list.count, fill_row, &rows},
	            format);
	vec_deinit(&rows.list);
}
