#include "sorter.h"

#include "base/parallel.h"
#include "base/text.h"

/*
 * perf promises only that a record is no older than the round before last, and now and then breaks
 * even that. So short rounds are joined until holding them back costs about this many bytes.
 */
enum { ROUND_WEIGHT = 2 << 20, RUN_WEIGHT = 256, MAPPED_DISCOUNT = 16 };

void sorter_deinit(struct sorter *sorter)
{
	VEC_EACH (queued, &sorter->heap) {
		stored_bytes_deinit(&queued->run->bytes);
		free(queued->run);
	}
	vec_deinit(&sorter->heap);
	run_store_deinit(&sorter->store);
}

static struct error *push(struct sorter *sorter, uint64_t time, struct run run)
{
	struct queued_run added = {time, NEW_UNSHARED(struct run)};
	*added.run = run;
	added.run->order = sorter->runs_added++;
	vec_push(&sorter->heap, added);
	struct queued_run *heap = sorter->heap.items;
	size_t at = sorter->heap.count - 1;
	for (; at && run_precedes(added, heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = added;
	sorter->round_weight += RUN_WEIGHT;
	if (sorter->heap.count > MAX_PENDING_RUNS)
		return error_new("%s: goes back in time more than %s times in one round, which is "
		                 "the limit",
		                 sorter->recording->info->name,
		                 format_count(MAX_PENDING_RUNS).text);
	return NULL;
}

struct error *sorter_add_run(struct sorter *sorter, struct slice records, struct input *lender,
                             uint64_t time, struct place place)
{
	struct run run = {.state = RUN_WAITING, .place = place};
	TRY(run_store_keep(&sorter->store, records, lender, &run.bytes));
	sorter->bytes_added += records.length;
	sorter->round_weight += lender ? records.length / MAPPED_DISCOUNT : records.length;
	return push(sorter, time, run);
}

struct error *sorter_add_hole(struct sorter *sorter, uint64_t time, struct hole hole)
{
	return push(sorter, time, (struct run){.state = RUN_HOLE, .hole = hole});
}

void sorter_end_round(struct sorter *sorter, uint64_t latest)
{
	if (sorter->round_weight < ROUND_WEIGHT)
		return;
	sorter->round_weight = 0;
	sorter->released = sorter->next_release;
	sorter->next_release = latest;
}

void sorter_end_input(struct sorter *sorter)
{
	sorter->released = UINT64_MAX;
}

void sorter_remove_first(struct sorter *sorter, struct spent_runs *spent)
{
	struct run *run = sorter->heap.items[0].run;
	sorter->bytes_merged += run->bytes.length;
	if (run->state == RUN_BEGUN)
		run_store_retire(&sorter->store, run->bytes, spent);
	free(run);
	sorter_replace_first(sorter, sorter->heap.items[--sorter->heap.count]);
}

struct place run_place(const struct run *run)
{
	struct place place = run->place;
	if (!place.is_compressed)
		place.offset += run->position;
	return place;
}
