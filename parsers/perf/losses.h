/*
 * Works out where records are missing. The kernel reports a loss only once there is room again, so
 * the hole begins after the record that came before the report in the same buffer.
 */
#pragma once

#include "sorter.h"

struct buffer_history {
	uint64_t last_time;  /* 0 before its first record */
	uint64_t last_round; /* that had one of its records */
	uint64_t bytes;
	uint64_t reported; /* in LOST records */
	uint64_t totalled; /* in the totals that perf adds on exit */
};

struct losses {
	struct sorter *sorter;
	VEC(struct buffer_history) buffers; /* by CPU + 1; the first is for unknown buffers */
	size_t last_buffer;
	uint64_t earliest, latest; /* of all times; 0 before the first */
	uint64_t round;
	uint64_t latest_before_round[2]; /* this one, and the one before */
	uint64_t earliest_run_end[2];    /* in this round, and in the one before; 0 if none */
	uint64_t overwritten_until;      /* 0 unless a ring buffer wrapped */

	/* The earliest hole that losses_cut_stream() made; `since` is 0 if there is none. */
	struct {
		uint64_t since;
		int32_t cpu;
	} unwritten;
};

void losses_deinit(struct losses *losses);

static inline size_t losses_buffer_index(const struct losses *losses, int32_t cpu)
{
	return losses->sorter->recording->attrs.has_thread_buffers ? 0 : cpu + 1;
}

/* Consecutive records of one CPU, in time order. A zeroed one has none. */
struct buffer_share {
	int32_t cpu;
	uint64_t first_time, last_time, bytes;
};

void losses_note_share(struct losses *losses, const struct buffer_share *share);

/* Call it for each record of a sorted run, and at the run's end pass on what is left in `share`. */
ALWAYS_INLINE void losses_note_record(struct losses *losses, struct buffer_share *share,
                                      const struct record *record)
{
	uint64_t time = record->time;
	if (time == 0 || time >= FIRST_FAKE_TIME)
		return;
	if (UNLIKELY(record->cpu != share->cpu || !share->bytes)) {
		losses_note_share(losses, share);
		*share = (struct buffer_share){.cpu = record->cpu, .first_time = time};
	}
	share->last_time = time;
	share->bytes += record->size;
}

/* A buffer's records may have ended at `time`. */
void losses_note_run_end(struct losses *losses, uint64_t time);
void losses_end_round(struct losses *losses);

/* Takes a LOST or LOST_SAMPLES record. */
struct error *losses_read(struct losses *losses, const struct record *record);

/* The input stops before its round does. */
struct error *losses_cut_round(struct losses *losses);

/* One file of a directory stops early. Each file counts as a round. */
struct error *losses_cut_file(struct losses *losses);

/*
 * perf may exit with the end of its compressed stream unwritten, in a file that is otherwise whole.
 * In a directory, that concerns only the current file.
 */
struct error *losses_cut_stream(struct losses *losses, bool is_directory);

/* Adds the holes that only the end of the input reveals. */
struct error *losses_finish(struct losses *losses);
