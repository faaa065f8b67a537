#include "holder_sums.h"

#include "base/time_search.h"

/* A thread gets its sums once its intervals have been read this many times over. */
enum { READS_BEFORE_SUMS = 4 };

/* Rows are at least this many intervals apart, and no closer than they are long. */
enum { MIN_STRIDE = 64 };

/* Something that a thread did: a kind of interval, or a stack among its CPU samples. */
struct column {
	struct tally_key key;
	uint32_t is_sample;
};

struct amount {
	uint64_t ns, sample_weight;
};

struct thread_sums {
	size_t reads, stride;
	struct interner columns;
	struct amount *rows; /* row N sums the intervals before N * stride; NULL until needed */
};

void holder_sums_deinit(struct holder_sums *sums)
{
	VEC_EACH (own, &sums->threads) {
		interner_deinit(&own->columns);
		free(own->rows);
	}
	vec_deinit(&sums->threads);
}

/* Gives the slice its columns, and adds it to `row` unless that is NULL. */
static void add_slice(struct tally *tally, struct thread_sums *own, const struct time_slice *slice,
                      struct amount *row)
{
	struct column column = {tally_key_of(tally, slice), false};
	uint64_t ns = slice->end - slice->start;
	uint32_t at = intern(&own->columns, BYTES_OF(column));
	if (row)
		row[at].ns += ns;
	if (column.key.state != STATE_RUNNING)
		return;
	struct cpu_samples samples = history_samples(tally->history, slice);
	for (size_t i = 0; i < samples.count; i++) {
		column.key.stack = samples.items[i].stack;
		column.is_sample = true;
		at = intern(&own->columns, BYTES_OF(column));
		if (row)
			row[at] = (struct amount){row[at].ns + ns / samples.count,
			                          row[at].sample_weight + samples.items[i].period};
	}
}

static void add_intervals(struct tally *tally, struct thread_sums *own, thread_id thread,
                          uint64_t from, uint64_t to, struct amount *row)
{
	struct history_cursor cursor = history_seek(tally->history, thread, from, to);
	for (struct time_slice slice; history_next(&cursor, &slice);)
		add_slice(tally, own, &slice, row);
}

static uint64_t time_of_row(const struct thread_history *past, const struct thread_sums *own,
                            size_t row)
{
	return row ? past->intervals.items[row * own->stride - 1].end : past->start;
}

static void build_sums(struct tally *tally, struct thread_sums *own, thread_id thread)
{
	const struct thread_history *past = &tally->history->threads.items[thread];
	add_intervals(tally, own, thread, 0, NO_TIME, NULL);
	size_t width = interner_count(&own->columns);
	own->stride = MAX(width, MIN_STRIDE);
	size_t count = past->intervals.count / own->stride + 1;
	own->rows = NEW_ARRAY(struct amount, count * width);
	for (size_t row = 1; row < count; row++) {
		struct amount *amounts = own->rows + row * width;
		memcpy(amounts, amounts - width, width * sizeof *amounts);
		add_intervals(tally, own, thread, time_of_row(past, own, row - 1),
		              time_of_row(past, own, row), amounts);
	}
}

static void tally_rows(struct tally *tally, const struct thread_sums *own, size_t first,
                       size_t last, const struct held_time *held)
{
	size_t width = interner_count(&own->columns);
	for (uint32_t at = 0; at < width; at++) {
		struct amount before = own->rows[first * width + at],
			      after = own->rows[last * width + at];
		uint64_t ns = (after.ns - before.ns) * held->waiters,
			 periods = (after.sample_weight - before.sample_weight) * held->waiters;
		if (!ns && !periods)
			continue;
		struct column column = *(const struct column *)interner_key(&own->columns, at).data;
		stack_id stack = column.key.stack;
		column.key.detail =
			column.key.state == STATE_RUNNING ? held->release_site : NO_STACK;
		if (column.is_sample) {
			column.key.stack = NO_STACK;
			tally_add_sample(tally, tally_add(tally, column.key, 0), column.key,
			                 (struct weighed_sample){stack, ns, periods});
		} else {
			tally_add(tally, column.key, ns);
			if (column.key.state != STATE_RUNNING)
				stacks_account(tally->history->trace->stacks, stack, ns);
		}
	}
}

/* Returns the number of slices. */
static size_t tally_slices(struct tally *tally, const struct held_time *held, uint64_t from,
                           uint64_t to)
{
	size_t count = 0;
	struct history_cursor cursor = history_seek(tally->history, held->holder, from, to);
	for (struct time_slice slice; history_next(&cursor, &slice); count++) {
		struct tally_key key = tally_key_of(tally, &slice);
		key.detail = key.state == STATE_RUNNING ? held->release_site : NO_STACK;
		tally_add_slice(tally, key, &slice, held->waiters);
	}
	return count;
}

void tally_held_time(struct tally *tally, struct holder_sums *sums, const struct held_time *held)
{
	const struct thread_history *past = &tally->history->threads.items[held->holder];
	struct thread_sums *own = vec_slot(&sums->threads, held->holder);
	if (!own->rows && past->intervals.count > MIN_STRIDE &&
	    own->reads > READS_BEFORE_SUMS * past->intervals.count)
		build_sums(tally, own, held->holder);

	size_t first = 0, last = 0;
	if (own->rows) {
		first = vec_first_later(&past->intervals, past->interval_hint, held->start) /
		                own->stride +
		        1;
		last = vec_first_later(&past->intervals, past->interval_hint, held->end) /
		       own->stride;
	}
	if (first >= last) {
		own->reads += tally_slices(tally, held, held->start, held->end);
		return;
	}
	tally_slices(tally, held, held->start, time_of_row(past, own, first));
	tally_rows(tally, own, first, last, held);
	tally_slices(tally, held, time_of_row(past, own, last), held->end);
}
