#include "trace/foresight.h"

#include "base/parallel.h"
#include "base/pipeline.h"
#include "base/time_search.h"

enum { LEAST_INTERVALS = 20000, SHARES_PER_SLOT = 2048 };

/* A thread's place in the order, and the index of its interval. */
struct position {
	uint32_t place, interval;
};

struct slot {
	UNSHARED VEC(struct division {
		struct position position;
		uint32_t first_share;
		uint32_t end_share;
	}) divisions;
	VEC(struct runnable_share) shares;
	bool is_last;
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps the threads apart
struct foresight {
	struct slot slots[PIPELINE_SLOTS];

	/* The worker's. */
	UNSHARED struct cpu_log cpus;
	struct position next;

	/* The caller's. */
	UNSHARED const struct slot *slot;
	size_t division;
	uint32_t place;
	struct pipeline *pipeline;

	/* Constant. */
	UNSHARED const struct history *history;
	foreseen_threads threads;
	struct window window;
};

static void keep_share(void *slot, const struct runnable_share *share)
{
	vec_push(&((struct slot *)slot)->shares, *share);
}

/* Returns false if the slot is full before the thread is done. */
static bool divide_thread(struct foresight *foresight, struct slot *slot)
{
	struct position *next = &foresight->next;
	const struct foreseen_thread *own = &foresight->threads.items[next->place];
	const struct thread_history *past = &foresight->history->threads.items[own->thread];
	for (; next->interval < past->intervals.count; next->interval++) {
		if (slot->shares.count >= SHARES_PER_SLOT)
			return false;
		const struct past_interval *interval = &past->intervals.items[next->interval];
		struct window time = {interval_start(past, interval), interval->end};
		if (!state_is_runnable(interval->state) || time.to - time.from < own->least_ns ||
		    time.from < foresight->window.from || time.to > foresight->window.to)
			continue;
		struct queued_time queued =
			history_queued_time(foresight->history, own->thread, interval);
		uint32_t first = slot->shares.count;
		cpu_log_divide(&foresight->cpus, &queued, time, keep_share, slot);
		vec_push(&slot->divisions, (struct division){*next, first, slot->shares.count});
	}
	return true;
}

static bool fill_slot(void *context, size_t number)
{
	struct foresight *foresight = context;
	struct slot *slot = &foresight->slots[number];
	struct position *next = &foresight->next;
	slot->divisions.count = slot->shares.count = 0;
	while (next->place < foresight->threads.count && divide_thread(foresight, slot))
		*next = (struct position){next->place + 1, 0};
	slot->is_last = next->place == foresight->threads.count;
	return !slot->is_last;
}

struct foresight *foresight_create(struct history *history, foreseen_threads threads,
                                   struct window window)
{
	size_t intervals = 0;
	VEC_EACH (own, &threads) {
		const struct thread_history *past = &history->threads.items[own->thread];
		intervals += vec_first_later(&past->intervals, past->intervals.count, window.to) -
		             vec_first_later(&past->intervals, 0, window.from);
	}
	if (intervals < LEAST_INTERVALS || !threads_are_wanted()) {
		vec_deinit(&threads);
		return NULL;
	}
	struct foresight *foresight = NEW_UNSHARED(struct foresight);
	foresight->history = history;
	foresight->threads = threads;
	foresight->window = window;
	cpu_log_borrow(&foresight->cpus, history->trace->cpus);
	foresight->pipeline = pipeline_create(fill_slot, foresight);
	return foresight;
}

void foresight_destroy(struct foresight *foresight)
{
	if (!foresight)
		return;
	pipeline_destroy(foresight->pipeline);
	for (struct slot *slot = foresight->slots; slot < foresight->slots + PIPELINE_SLOTS;
	     slot++) {
		vec_deinit(&slot->divisions);
		vec_deinit(&slot->shares);
	}
	cpu_log_give_back(&foresight->cpus);
	vec_deinit(&foresight->threads);
	free(foresight);
}

/* Skips the divisions before a position. Returns the one at it, or NULL. */
static const struct division *division_at(struct foresight *foresight, struct position wanted)
{
	for (;; foresight->division = 0) {
		const struct slot *slot = foresight->slot;
		for (; slot && foresight->division < slot->divisions.count; foresight->division++) {
			const struct division *division =
				&slot->divisions.items[foresight->division];
			int order =
				COMPARE(division->position.place, wanted.place)
					?: COMPARE(division->position.interval, wanted.interval);
			if (order >= 0)
				return order ? NULL : division;
		}
		if (slot && slot->is_last)
			return NULL;
		foresight->slot = &foresight->slots[pipeline_next(foresight->pipeline)];
	}
}

static const struct division *division_of(struct foresight *foresight,
                                          const struct time_slice *slice)
{
	const struct thread_history *past = &foresight->history->threads.items[slice->thread];
	if (slice->start != interval_start(past, slice->interval) ||
	    slice->end != slice->interval->end)
		return NULL;
	while (foresight->place < foresight->threads.count &&
	       foresight->threads.items[foresight->place].thread != slice->thread)
		foresight->place++;
	return division_at(foresight, (struct position){foresight->place,
	                                                slice->interval - past->intervals.items});
}

void foresight_divide(struct foresight *foresight, struct history *history,
                      const struct time_slice *slice, runnable_share_fn *deliver, void *context)
{
	const struct division *division = foresight ? division_of(foresight, slice) : NULL;
	if (!division)
		return history_divide_runnable(history, slice, deliver, context);
	const struct runnable_share *shares = foresight->slot->shares.items;
	for (uint32_t i = division->first_share; i < division->end_share; i++)
		deliver(context, &shares[i]);
}
