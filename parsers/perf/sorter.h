/*
 * Puts records in time order by merging runs: stretches of the input that are already sorted, as
 * each CPU's buffer is. A run costs the same few bytes however long it is, and a mapped file's
 * records are never copied.
 */
#pragma once

#include "record.h"
#include "recording.h"
#include "run_store.h"

/* Records that the kernel dropped, or that a damaged file lacks. */
struct hole {
	int32_t cpu;
	uint64_t until, count;
};

/* Where a run came from, for messages. */
struct place {
	uint32_t file;
	bool is_compressed; /* `offset` is that of the compressed record */
	uint64_t offset;
};

struct run {
	uint64_t time;  /* of the next record */
	uint64_t order; /* of arrival, which breaks ties */
	struct stored_bytes bytes;
	uint32_t position; /* of the next record */
	bool is_hole;
	struct place place;
};

struct sorter {
	const struct recording *recording;
	VEC(struct run) heap;
	struct run_store store;
	uint64_t runs_added;

	uint64_t released;     /* records up to this time may leave */
	uint64_t next_release; /* the latest time before the last round that was honoured */
	uint64_t round_weight; /* what has been added since then */

	struct record record; /* the next of the earliest run, if `is_record_fresh` */
	bool is_record_fresh, must_advance;
};

void sorter_deinit(struct sorter *sorter);

/* `records` are whole, wanted and sorted, the first at `time`. Unless `lasting`, they are copied.
 */
struct error *sorter_add_run(struct sorter *sorter, struct slice records, bool lasting,
                             uint64_t time, struct place place);
struct error *sorter_add_hole(struct sorter *sorter, uint64_t time, struct hole hole);

/* perf has been once round its buffers, and `latest` is the highest time so far. */
void sorter_end_round(struct sorter *sorter, uint64_t latest);
void sorter_end_input(struct sorter *sorter);

/* Lasts until the next call. Nothing may be added until a call has given SORTED_NOTHING. */
struct sorted {
	enum { SORTED_NOTHING, SORTED_RECORD, SORTED_HOLE, SORTED_DAMAGE } kind;
	const struct record *record;
	struct hole hole;
	uint64_t time;
};

struct error *sorter_next(struct sorter *sorter, struct sorted *ret);

/* Of the record that was last given. */
struct place sorter_place(const struct sorter *sorter);
