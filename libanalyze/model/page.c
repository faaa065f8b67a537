#include "model/page.h"

#include "base/int_map.h"
#include "model/frame_name.h"

#define PRUNED_FRAME "[pruned]"

/* A wait keeps its own place in time unless this many like it would fit in a bin. */
enum { WHOLE_WAITS_PER_BIN = 64 };

/* A thread needs one for each state and reason, and pruning to fewer would be in vain. */
enum { FEWEST_TIMES = 16 };

void page_deinit(struct page *page)
{
	VEC_EACH (thread, &page->threads) {
		vec_deinit(&thread->track.spans);
		vec_deinit(&thread->times.list);
	}
	VEC_EACH (cpu, &page->cpus)
		vec_deinit(&cpu->spans);
	profile_deinit(&page->frames);
	interner_deinit(&page->nodes);
	interner_deinit(&page->labels);
	vec_deinit(&page->sites);
	vec_deinit(&page->roles);
	vec_deinit(&page->threads);
	vec_deinit(&page->cpus);
	vec_deinit(&page->losses);
	for (int i = 0; i < PAGE_DISTRIBUTIONS; i++)
		distribution_deinit(&page->distributions[i]);
}

node_id page_add_node(struct page *page, node_id parent, uint32_t name)
{
	struct stack_node node = {parent, name};
	return intern(&page->nodes, BYTES_OF(node)) + 1;
}

node_id page_add_pruned_node(struct page *page, node_id parent)
{
	return page_add_node(page, parent, profile_name(&page->frames, slice_of(PRUNED_FRAME)));
}

void page_span_add(struct page_span *sum, const struct page_span *more)
{
	sum->end = MAX(sum->end, more->end);
	sum->count += more->count;
	sum->is_sum = true;
	for (int shade = 0; shade < SHADE_COUNT; shade++)
		sum->ns[shade] += more->ns[shade];
}

void list_sizes_deinit(struct list_sizes *sizes)
{
	vec_deinit(&sizes->lists);
}

size_t fair_share(const struct list_sizes *sizes, size_t budget)
{
	size_t low = 1, high = MAX(budget, 1);
	while (low < high) {
		size_t most = (low + high + 1) / 2, kept = 0;
		VEC_EACH (list, &sizes->lists)
			kept += MIN(list->count, most * list->shares);
		if (kept <= budget)
			low = most;
		else
			high = most - 1;
	}
	return low;
}

/* The next threshold to try. It grows faster while there is far too much. */
static uint64_t coarser(uint64_t threshold, uint64_t first, size_t count, size_t most)
{
	if (!threshold)
		return MAX(first, 2);
	uint64_t step = count > 2 * most ? 3 * MIN(threshold, UINT64_MAX / 4) : threshold / 2;
	return threshold + MIN(step, UINT64_MAX - threshold);
}

/* Joins neighbours into sums that stay shorter than the threshold. */
static void merge_spans(struct page_track *track)
{
	struct page_span *spans = track->spans.items;
	size_t last = 0;
	uint64_t start = track->start;
	for (size_t i = 1; i < track->spans.count; i++) {
		if (spans[i].end - start < track->summed_below) {
			page_span_add(&spans[last], &spans[i]);
		} else {
			start = spans[last].end;
			spans[++last] = spans[i];
		}
	}
	track->spans.count = last + 1;
}

void page_reduce_track(const struct page *page, struct page_track *track, size_t most)
{
	uint64_t length = page->end - page->start;
	if (track->spans.count > most && track->summed_below)
		merge_spans(track);
	while (track->spans.count > most && track->summed_below <= length) {
		track->summed_below =
			coarser(track->summed_below, length / most / 16, track->spans.count, most);
		merge_spans(track);
	}
	vec_trim(&track->spans);
}

static node_id outer_half(struct page *page, node_id stack, size_t depth)
{
	for (size_t level = depth; level > (depth - 1) / 2; level--)
		stack = page_node(page, stack)->parent;
	return page_add_pruned_node(page, stack);
}

/* Gives up one thing: who was in front, then the inner frames, then an earlier name. */
static void prune(struct page *page, const struct page_thread *thread, struct stack_time *time)
{
	struct page_label label = *page_label(page, time->label);
	size_t depth = 0;
	for (node_id node = time->stack; node != ROOT_NODE; node = page_node(page, node)->parent)
		depth++;
	struct slice cause = label.cause_frame == NO_ID
	                             ? slice_of("")
	                             : interner_key(&page->frames.names, label.cause_frame);
	if (slice_starts_with(cause, BEHIND_FRAME) && !slice_is(cause, BEHIND_OTHERS)) {
		label.cause_frame = profile_name(&page->frames, slice_of(BEHIND_OTHERS));
	} else {
		if (depth)
			time->stack = outer_half(page, time->stack, depth);
		if (depth > 1)
			return;
		label.cgroup = page_label(page, thread->running_label)->cgroup;
		label.comm = page_label(page, thread->running_label)->comm;
	}
	time->label = intern(&page->labels, BYTES_OF(label));
}

static void merge_times(struct page *page, struct page_thread *thread)
{
	struct stack_times *times = &thread->times;
	uint64_t whole_ns = MAX(times->bin_ns / WHOLE_WAITS_PER_BIN, times->pruned_below);
	SCOPED(int_map) latest = {0}; /* by stack and label: an index */
	struct stack_time *list = times->list.items;
	size_t kept = 0;
	for (size_t i = 0; i < times->list.count; i++) {
		struct stack_time time = list[i];
		if (time.amount >= whole_ns && time.amount == time.end - time.start) {
			list[kept++] = time;
			continue;
		}
		if (time.amount < times->pruned_below)
			prune(page, thread, &time);
		uint64_t key = pair_key(time.stack, time.label);
		uint32_t known = int_map_id(&latest, key);
		struct stack_time *sum = known == NO_ID ? NULL : &list[known];
		if (sum && (sum->start - page->start) / times->bin_ns ==
		                   (time.start - page->start) / times->bin_ns) {
			sum->start = MIN(sum->start, time.start);
			sum->end = MAX(sum->end, time.end);
			sum->amount += time.amount;
		} else {
			int_map_set_id(&latest, key, kept);
			list[kept++] = time;
		}
	}
	times->list.count = kept;
}

/* Precision in time goes first, so that the whole capture's flame graph stays exact longest. */
void page_reduce_times(struct page *page, struct page_thread *thread, size_t most)
{
	struct stack_times *times = &thread->times;
	most = MAX(most, FEWEST_TIMES);
	uint64_t length = page->end - page->start;
	if (times->list.count > most && times->bin_ns)
		merge_times(page, thread);
	while (times->list.count > most && times->pruned_below < UINT64_MAX) {
		size_t count = times->list.count;
		if (times->bin_ns <= length)
			times->bin_ns = coarser(times->bin_ns, length / most, count, most);
		else
			times->pruned_below =
				coarser(times->pruned_below, length / most / 64, count, most);
		merge_times(page, thread);
	}
	vec_trim(&times->list);
}

/* Returns their sum. */
static size_t measure_lists(const struct page *page, struct list_sizes *sizes)
{
	sizes->lists.count = 0;
	VEC_EACH (thread, &page->threads) {
		vec_push(&sizes->lists,
		         (struct list_size){thread->track.spans.count, thread->shares});
		vec_push(&sizes->lists,
		         (struct list_size){thread->times.list.count, thread->shares});
	}
	VEC_EACH (cpu, &page->cpus)
		vec_push(&sizes->lists, (struct list_size){cpu->spans.count, 1});
	size_t total = 0;
	VEC_EACH (list, &sizes->lists)
		total += list->count;
	return total;
}

bool page_shrink(struct page *page, double part)
{
	SCOPED(list_sizes) sizes = {0};
	size_t before = measure_lists(page, &sizes);
	size_t share = fair_share(&sizes, (size_t)(part * (double)before));
	VEC_EACH (thread, &page->threads) {
		page_reduce_track(page, &thread->track, share * thread->shares);
		page_reduce_times(page, thread, share * thread->shares);
	}
	VEC_EACH (cpu, &page->cpus)
		page_reduce_track(page, cpu, share);
	return measure_lists(page, &sizes) < before;
}
