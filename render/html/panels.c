/* The data of the page's panels of locks and of histograms. */
#include "../blame/phrases.h"
#include "../distribution/bins.h"
#include "../distribution/wording.h"
#include "topic.h"

enum { MAX_LOCKS = 20, MAX_LOCK_SHARES = 6, MAX_ACTIVITIES = 3, MAX_GROUPS = 30 };

/* Returns its list of activities. */
static struct json_object *add_share(struct json_object *list, struct actor actor, uint64_t ns)
{
	struct json_object *item = json_append_object(list);
	SCOPED(buffer) name = {0};
	if (actor.comm)
		append_actor(&name, actor);
	json_set_text(item, "actor", actor.comm ? buffer_string(&name) : UNKNOWN_HOLDER);
	json_set_id(item, "tid", actor.tid);
	json_set_text(item, "namesakes", actor.is_several ? actor.comm : NULL);
	json_set_count(item, "ns", ns);
	return json_add_array(item, "activities");
}

static void add_activity(struct json_object *list, const struct lock_share *share, bool shows_state)
{
	SCOPED(buffer) text = {0};
	if (shows_state)
		append_state(&text, &share->activity);
	append_site(&text, share->activity.site);
	struct json_object *item = json_append_object(list);
	set_line(item, "text", &text);
	json_set_count(item, "ns", share->ns);
}

static void fill_lock(struct json_object *item, const struct lock *lock)
{
	json_set_text(item, "name", lock->name);
	json_set_text(item, "kind", lock_kind_name(lock->kind));
	json_set_text(item, "evidence", lock_evidence_name(lock->evidence));
	json_set_id(item, "pid", lock->pid);
	json_set_count(item, "ns", lock->wait_ns);
	json_set_count(item, "waits", lock->waits);
	json_set_count(item, "waiters", lock->waiters);
	json_set_count(item, "maxNs", lock->max_ns);

	struct json_object *holders = json_add_array(item, "holders");
	for (size_t i = 0; i < MIN(lock->holders.list.count, MAX_LOCK_SHARES); i++) {
		const struct lock_holder *holder = &lock->holders.list.items[i];
		struct json_object *activities = add_share(holders, holder->actor, holder->ns);
		size_t count =
			holder->actor.comm ? MIN(holder->activities.list.count, MAX_ACTIVITIES) : 0;
		for (size_t rank = 0; rank < count; rank++)
			add_activity(activities, &holder->activities.list.items[rank], true);
	}
	struct json_object *victims = json_add_array(item, "victims");
	for (size_t i = 0; i < MIN(lock->victims.list.count, MAX_LOCK_SHARES); i++) {
		const struct lock_share *victim = &lock->victims.list.items[i];
		add_activity(add_share(victims, victim->activity.actor, victim->ns), victim, false);
	}
}

void set_locks(struct json_object *capture, const struct lock_report *locks)
{
	size_t count = locks ? locks->locks.list.count : 0;
	json_set_flag(capture, "showsLocks", locks);
	json_set_count(capture, "lockCount", count + (locks ? locks->locks.unlisted : 0));
	struct json_object *list = json_add_array(capture, "locks");
	for (size_t i = 0; i < MIN(count, MAX_LOCKS); i++)
		fill_lock(json_append_object(list), &locks->locks.list.items[i]);
}

/* `axis` says which bins are drawn. */
static void fill_group(struct json_object *item, const struct page *page, const struct group *group,
                       const struct bins *axis)
{
	const struct histogram *histogram = &group->histogram;
	json_set_count(item, "count", histogram->count);
	json_set_count(item, "censored", group->censored);
	json_set_count(item, "maxNs", histogram->max_ns);
	json_set_id(item, "worstTid", group->worst.tid);
	json_set_count(item, "worstStart", page_time(page, group->worst.start_ns));
	struct json_object *values = json_add_array(item, "percentiles");
	for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
		uint64_t ns;
		bool is_known = histogram_percentile(histogram, &percentiles[i], &ns);
		json_append(values, is_known ? json_object_new_uint64(ns) : NULL);
	}
	struct bins bins = bins_of(histogram, &fine_scale);
	struct json_object *counts = json_add_array(item, "bins");
	for (unsigned bin = axis->first; bin < axis->end; bin++)
		json_append(counts, json_object_new_uint64(bins.counts[bin]));
}

static void fill_histogram(struct json_object *item, const struct page *page,
                           const struct distribution *distribution)
{
	json_set_text(item, "of", quantity_names[distribution->of]);
	json_set_text(item, "by", grouping_names[distribution->by]);
	json_set_text(item, "title", quantity_title(distribution->of));
	json_set_text(item, "definition", quantity_definition(distribution->of));
	json_set_count(item, "shade", quantity_colour(distribution->of));
	json_set_count(item, "groupCount", distribution->groups.count);
	struct json_object *labels = json_add_array(item, "percentiles");
	for (size_t i = 0; i < PERCENTILE_COUNT; i++)
		json_append(labels, json_text(percentiles[i].label));

	/* The axis begins at a power of ten, so that it has a label. */
	struct bins axis = bins_of(&distribution->all.histogram, &fine_scale);
	if (axis.first)
		axis.first -= (axis.first - 1) % fine_scale.per_decade;
	struct json_object *bounds = json_add_array(item, "bounds");
	for (unsigned bin = axis.first; bin <= axis.end; bin++)
		json_append(bounds, json_object_new_uint64(bin_low(&fine_scale, bin)));

	struct json_object *groups = json_add_array(item, "groups");
	for (size_t i = 0; i < MIN(distribution->groups.count, MAX_GROUPS); i++) {
		const struct group *group = &distribution->groups.items[i];
		struct json_object *entry = json_append_object(groups);
		SCOPED(buffer) name = {0};
		describe_group(&name, distribution->by, group);
		json_set_text(entry, "name", buffer_string(&name));
		fill_group(entry, page, group, &axis);
	}
}

void set_histograms(struct json_object *capture, const struct page *page)
{
	struct json_object *list = json_add_array(capture, "histograms");
	for (int i = 0; i < PAGE_DISTRIBUTIONS; i++)
		if (page->distributions[i].all.histogram.count)
			fill_histogram(json_append_object(list), page, &page->distributions[i]);
}
