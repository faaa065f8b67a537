#include "analyses/runnable_parts.h"

#include "base/majority.h"

void runnable_parts_deinit(struct runnable_parts *parts)
{
	vec_deinit(&parts->shares);
	vec_deinit(&parts->list);
}

static bool is_throttled_alike(const struct runnable_share *a, const struct runnable_share *b)
{
	return (a->cause == RUNNABLE_THROTTLED) == (b->cause == RUNNABLE_THROTTLED) &&
	       a->throttled_cgroup == b->throttled_cgroup;
}

static void keep_share(void *context, const struct runnable_share *share)
{
	struct runnable_parts *parts = context;
	struct runnable_share *last =
		parts->shares.count ? &parts->shares.items[parts->shares.count - 1] : NULL;
	if (last && is_throttled_alike(last, share) && share_front(last) == share_front(share))
		last->end = share->end;
	else if (share->end > share->start)
		vec_push(&parts->shares, *share);
}

void runnable_parts_find(struct runnable_parts *parts, struct history *history,
                         const struct time_slice *slice)
{
	parts->shares.count = parts->list.count = 0;
	foresight_divide(parts->foresight, history, slice, keep_share, parts);
	const struct runnable_share *shares = parts->shares.items;
	for (size_t first = 0, end = 0; first < parts->shares.count; first = end) {
		struct majority fronts = {0};
		for (;
		     end < parts->shares.count && is_throttled_alike(&shares[first], &shares[end]);
		     end++)
			majority_vote(&fronts, share_front(&shares[end]),
			              shares[end].end - shares[end].start);
		size_t main = first;
		while (main + 1 < end &&
		       share_front(&shares[main]) != majority_leader(&fronts).candidate)
			main++;
		vec_push(&parts->list, (struct runnable_part){shares[first].start,
		                                              shares[end - 1].end, shares[main]});
	}
}
