#include "figures.h"

static uint64_t duration_of(const struct request *request)
{
	return request->end - request->start;
}

/* Sorts by a small key, keeping the order of equals. Returns where each key's run ends; free it. */
static size_t *group_by(const struct requests *requests, size_t key_count, bool by_thread,
                        struct request *sorted)
{
	size_t *next = NEW_ARRAY(size_t, key_count + 1);
	VEC_EACH (request, &requests->list)
		next[(by_thread ? request->thread : request->label) + 1]++;
	for (size_t key = 1; key < key_count; key++)
		next[key] += next[key - 1];
	VEC_EACH (request, &requests->list)
		sorted[next[by_thread ? request->thread : request->label]++] = *request;
	return next;
}

static int by_start(const void *a, const void *b)
{
	const struct request *left = a, *right = b;
	return COMPARE(left->start, right->start) ?: COMPARE(left->end, right->end) ?: COMPARE((uint32_t)left->label, (uint32_t)right->label);
}

static void mark_overlaps(struct request *list, size_t count, uint64_t rounding_ns)
{
	size_t in_order = 1;
	while (in_order < count && list[in_order - 1].start <= list[in_order].start)
		in_order++;
	if (in_order < count)
		qsort(list, count, sizeof *list, by_start);
	for (size_t i = 1, latest = 0; i < count; i++) {
		if (list[i].start + rounding_ns < MIN(list[latest].end, list[i].end))
			list[i].is_shared = list[latest].is_shared = true;
		latest = list[i].end > list[latest].end ? i : latest;
	}
}

uint64_t mark_shared_requests(struct requests *requests, size_t thread_count)
{
	struct request *sorted = NEW_ARRAY(struct request, requests->list.count);
	AUTO_FREE size_t *ends = group_by(requests, thread_count, true, sorted);
	free(requests->list.items);
	requests->list.items = sorted;
	requests->list.capacity = requests->list.count;
	for (size_t thread = 0, first = 0; thread < thread_count; first = ends[thread++])
		mark_overlaps(sorted + first, ends[thread] - first, requests->rounding_ns);
	uint64_t shared = 0;
	VEC_EACH (request, &requests->list)
		shared += request->is_shared;
	return shared;
}

/* Hoare's selection: afterwards no earlier value is larger than that of `rank`, and no later one
 * smaller. */
static void select_rank(uint64_t *values, size_t count, size_t rank)
{
	for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1, wanted = (ptrdiff_t)rank;
	     low < high;) {
		uint64_t pivot = values[low + scatter(low + high * count) % (high - low + 1)];
		ptrdiff_t left = low, right = high;
		while (left <= right) {
			while (values[left] < pivot)
				left++;
			while (values[right] > pivot)
				right--;
			if (left > right)
				break;
			uint64_t swapped = values[left];
			values[left++] = values[right];
			values[right--] = swapped;
		}
		low = right < wanted ? left : low;
		high = wanted < left ? right : high;
	}
}

static void select_ranks(const struct request *list, size_t length, const size_t *ranks,
                         size_t count, uint64_t *ns)
{
	AUTO_FREE uint64_t *values = NEW_ARRAY(uint64_t, length);
	for (size_t i = 0; i < length; i++)
		values[i] = duration_of(&list[i]);
	for (size_t i = 0, done = 0; i < count; done = ranks[i++]) {
		select_rank(values + done, length - done, ranks[i] - done);
		ns[i] = values[ranks[i]];
	}
}

void durations_at_ranks(const struct requests *requests, const size_t *ranks, size_t count,
                        uint64_t *ns)
{
	select_ranks(requests->list.items, requests->list.count, ranks, count, ns);
}

static struct request_figures figures_of(const struct request *list, size_t count,
                                         const char *label)
{
	const size_t ranks[] = {(count - 1) / 2, count - count / 10 - 1, count - count / 100 - 1,
	                        count - 1};
	uint64_t ns[COUNT_OF(ranks)];
	select_ranks(list, count, ranks, COUNT_OF(ranks), ns);
	return (struct request_figures){label, count, ns[0], ns[1], ns[2], ns[3]};
}

static int slower_first(const void *a, const void *b)
{
	const struct request_figures *left = a, *right = b;
	return COMPARE(right->max_ns, left->max_ns)
	               ?: strcmp(left->label ?: "", right->label ?: "");
}

void measure_requests(const struct requests *requests, struct request_report *report)
{
	report->all = figures_of(requests->list.items, requests->list.count, NULL);
	size_t label_count = requests->labels ? interner_count(requests->labels) : 0;
	if (!label_count)
		return;
	AUTO_FREE struct request *sorted = NEW_ARRAY(struct request, requests->list.count);
	AUTO_FREE size_t *ends = group_by(requests, label_count + 1, false, sorted);
	for (size_t label = 0, first = 0; label <= label_count; first = ends[label++])
		if (ends[label] > first)
			vec_push(&report->labels,
			         figures_of(sorted + first, ends[label] - first,
			                    label ? arena_copy(&report->strings,
			                                       interner_key(requests->labels,
			                                                    label - 1))
			                          : NULL));
	vec_sort(&report->labels, slower_first);
}
