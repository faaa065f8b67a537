/*
 * All who wait behind one thread or lock at one moment lose it to the same root. So that time is
 * walked once, and each waiter takes the difference of the running totals between its two ends.
 */
#include "attribution.h"
#include "base/heap.h"
#include "base/time_search.h"

/* One wait's culprit is looked for among its last part and so many of its first. */
enum { MAX_LEADS = 256 };

void add_to_crowd(struct attribution *attribution, uint32_t cause, struct lead lead)
{
	struct running_total *total = vec_slot(&attribution->of_cause, cause);
	struct total_at *last =
		total->totals.count ? &total->totals.items[total->totals.count - 1] : NULL;
	if (!last)
		vec_push(&attribution->crowd_causes, cause);
	if (last && last->time == attribution->crowd_time)
		*last = (struct total_at){last->time, last->ns + lead.ns,
		                          lead.ns > last->lead.ns ? lead : last->lead};
	else
		vec_push(&total->totals, (struct total_at){attribution->crowd_time,
		                                           (last ? last->ns : 0) + lead.ns, lead});
}

static void settle(struct attribution *attribution, const struct demand *demand)
{
	VEC_EACH (cause, &attribution->crowd_causes) {
		const struct running_total *total = &attribution->of_cause.items[*cause];
		const struct total_at *totals = total->totals.items,
				      *last = &totals[total->totals.count - 1];
		if (last->time <= demand->start)
			continue;
		size_t earlier =
			vec_first_later(&total->totals, total->totals.count, demand->start);
		struct lead lead = last->lead;
		for (size_t i = earlier;
		     attribution->deliver && i < MIN(total->totals.count, earlier + MAX_LEADS); i++)
			lead = totals[i].lead.ns > lead.ns ? totals[i].lead : lead;
		add_loss(attribution->blame, *cause, &demand->sufferer, &demand->sufferer.via,
		         last->ns - (earlier ? totals[earlier - 1].ns : 0), lead);
	}
}

static int compare_targets(const struct demand *left, const struct demand *right)
{
	return COMPARE(left->thread, right->thread) ?: COMPARE(left->lock_wait, right->lock_wait) ?: COMPARE(left->context, right->context);
}

static int by_target_and_start(const void *a, const void *b)
{
	const struct demand *left = a, *right = b;
	return compare_targets(left, right) ?: COMPARE(left->start, right->start) ?: COMPARE(left->sufferer.thread, right->sufferer.thread);
}

/* Settles the demands from `first` on that overlap one another, and returns the next one. */
static size_t settle_crowd(struct attribution *attribution, size_t first, struct heap *ends)
{
	const struct demand *demands = attribution->demands.items;
	struct context context;
	memcpy(&context, interner_key(&attribution->contexts, demands[first].context).data,
	       sizeof context);
	context.lock = demands[first].lock;
	size_t next = first;
	uint64_t now = demands[first].start;
	do {
		bool joins = next < attribution->demands.count &&
		             !compare_targets(&demands[next], &demands[first]) &&
		             (!ends->list.count || demands[next].start < ends->list.items[0].key);
		attribution->crowd_time = joins ? demands[next].start : ends->list.items[0].key;
		attribution->crowd_size = ends->list.count;
		if (now < attribution->crowd_time)
			walk_demand(attribution, &demands[first], context, now,
			            attribution->crowd_time);
		now = attribution->crowd_time;
		struct heap_item leaver;
		if (joins) {
			heap_push(ends, (struct heap_item){demands[next].end, next});
			next++;
		} else if (heap_pop(ends, &leaver)) {
			settle(attribution, &demands[leaver.value]);
		}
	} while (ends->list.count);
	VEC_EACH (cause, &attribution->crowd_causes)
		attribution->of_cause.items[*cause].totals.count = 0;
	attribution->crowd_causes.count = 0;
	return next;
}

void settle_demands(struct attribution *attribution)
{
	SCOPED(heap) ends = {0};
	attribution->sufferer = NULL;
	vec_sort(&attribution->demands, by_target_and_start);
	for (size_t first = 0; first < attribution->demands.count;)
		first = settle_crowd(attribution, first, &ends);
	attribution->demands.count = 0;
}
