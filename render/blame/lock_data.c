#include <inttypes.h>

#include "base/text.h"
#include "members.h"
#include "render/blame.h"
#include "render/table.h"

static struct short_text format_address(const struct lock *lock)
{
	return format_short("%#" PRIx64, lock->address);
}

static void set_shares(struct json_object *object, const char *key,
                       const struct lock_shares *shares)
{
	struct json_object *array = json_add_array(object, key);
	VEC_EACH (share, &shares->list) {
		struct json_object *item = json_append_object(array);
		json_set_actor(item, share->activity.actor);
		json_set_count(item, "wait_ns", share->ns);
		json_set_site(item, "site", share->activity.site);
		json_set_text(item, "source", share->activity.site.source);
	}
}

static void append_holder(struct json_object *holders, const struct lock_holder *holder)
{
	struct json_object *object = json_append_object(holders);
	struct actor actor = holder->actor;
	actor.comm = actor.comm ?: UNKNOWN_HOLDER;
	json_set_actor(object, actor);
	json_set_count(object, "wait_ns", holder->ns);
	struct json_object *activities = json_add_array(object, "activities");
	VEC_EACH (share, &holder->activities.list) {
		struct json_object *item = json_append_object(activities);
		json_set_count(item, "wait_ns", share->ns);
		json_set_state(item, &share->activity);
		json_set_stack(item, share->stack);
		json_set_text(item, "source", share->activity.site.source);
		json_set_site(item, "released_at", share->released_at);
	}
}

static void fill_common(struct json_object *object, const struct lock *lock)
{
	json_set_text(object, "name", lock->name);
	json_set_text(object, "address",
	              lock_evidence_has_address(lock->evidence) ? format_address(lock).text : NULL);
	json_set_id(object, "pid", lock->pid);
	json_set_text(object, "kind", lock_kind_name(lock->kind));
	json_set_text(object, "evidence", lock_evidence_name(lock->evidence));
	json_set_count(object, "wait_ns", lock->wait_ns);
	json_set_count(object, "waits", lock->waits);
	json_set_count(object, "max_ns", lock->max_ns);
	json_set_count(object, "waiters", lock->waiters);
	json_set_count(object, "open", lock->open_waits);
	set_shares(object, "victims", &lock->victims);
}

static void fill_lock(struct json_object *object, const void *list, size_t index)
{
	const struct lock *lock = (const struct lock *)list + index;
	fill_common(object, lock);
	struct json_object *holders = json_add_array(object, "holders");
	VEC_EACH (holder, &lock->holders.list)
		append_holder(holders, holder);
	set_shares(object, "priority_inversions", &lock->inversions);
	json_set_count(object, "deduced_waits", lock->deduced_waits);
	json_set_count(object, "polled_waits", lock->polled_waits);
	json_set_text(object, "shares_cache_line_with", lock->shares_line_with);
}

static void fill_signal(struct json_object *object, const void *list, size_t index)
{
	const struct lock *signal = (const struct lock *)list + index;
	fill_common(object, signal);
	json_set(object, "may_be_lock", json_object_new_boolean(signal->is_unexplained));
	set_shares(object, "signallers", &signal->signallers);
}

static void fill_open_wait(struct json_object *object, const void *list, size_t index)
{
	const struct open_wait *wait = (const struct open_wait *)list + index;
	json_set_actor(object, wait->activity.actor);
	json_set_text(object, "lock", wait->lock);
	json_set_text(object, "kind", lock_kind_name(wait->kind));
	json_set_count(object, "since_ns", wait->since);
	json_set_count(object, "wait_ns", wait->ns);
	json_set_text(object, "until", wait->was_killed ? "process-end" : "capture-end");
	json_set_stack(object, wait->stack);
	struct json_object *suspect = wait->suspect.comm ? json_object_new_object() : NULL;
	if (suspect)
		json_set_actor(suspect, wait->suspect);
	json_set(object, "probable_holder", suspect);
}

void lock_report_write_json(FILE *out, const struct lock_report *report)
{
	fputc('{', out);
	json_stream_array(out, "locks", report->locks.list.items, report->locks.list.count,
	                  fill_lock);
	fputs(",\n", out);
	json_stream_array(out, "open_waits", report->open_waits.items, report->open_waits.count,
	                  fill_open_wait);
	fputs(",\n", out);
	json_stream_array(out, "signals", report->signals.list.items, report->signals.list.count,
	                  fill_signal);
	fputs("}\n", out);
}

static const struct column columns[] = {
	{"name", NULL, CELL_TEXT},        {"address", NULL, CELL_TEXT},
	{"kind", NULL, CELL_TEXT},        {"evidence", NULL, CELL_TEXT},
	{"wait_ns", NULL, CELL_DURATION}, {"waits", NULL, CELL_COUNT},
	{"max_ns", NULL, CELL_DURATION},  {"waiters", NULL, CELL_COUNT},
	{"pid", NULL, CELL_ID},           {"holder", NULL, CELL_TEXT},
	{"holder_tid", NULL, CELL_ID},    {"holder_ns", NULL, CELL_DURATION},
};

struct lock_rows {
	const struct locks *locks;
	struct short_text address;
};

static void fill_row(void *context, size_t row, struct cell *cells)
{
	struct lock_rows *rows = context;
	const struct lock *lock = &rows->locks->list.items[row];
	const struct lock_holder *holder = &lock->holders.list.items[0];
	rows->address = format_address(lock);
	const struct cell filled[COUNT_OF(columns)] = {
		{.text = lock->name},
		{.is_null = !lock_evidence_has_address(lock->evidence), .text = rows->address.text},
		{.text = lock_kind_name(lock->kind)},
		{.text = lock_evidence_name(lock->evidence)},
		{.ns = lock->wait_ns},
		{.count = lock->waits},
		{.ns = lock->max_ns},
		{.count = lock->waiters},
		{.is_null = lock->pid == UNKNOWN_ID, .id = lock->pid},
		{.text = holder->actor.comm ?: UNKNOWN_HOLDER},
		{.is_null = holder->actor.tid == UNKNOWN_ID, .id = holder->actor.tid},
		{.ns = holder->ns},
	};
	memcpy(cells, filled, sizeof filled);
}

void lock_report_write_tsv(FILE *out, const struct lock_report *report)
{
	struct lock_rows rows = {.locks = &report->locks};
	table_write(out,
	            &(struct table){columns, COUNT_OF(columns), report->locks.list.count, fill_row,
	                            &rows},
	            TABLE_TSV);
}
