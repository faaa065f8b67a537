/* The bulk of the page's data. Names go through json-c; the millions of numbers are printed. */
#include <math.h>

#include "../flame/component.h"
#include "data.h"

/* Names and labels that nothing refers to any more are left out. */
struct track_writer {
	struct buffer *data;
	const struct page *page;
	bool *uses_name, *uses_label;
};

/* With a comma, unless it opens a list. */
static void append_number(struct buffer *data, int64_t number)
{
	char text[24], *end = text + sizeof text, *start = end;
	uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
	do
		*--start = (char)('0' + rest % 10);
	while (rest /= 10);
	if (number < 0)
		*--start = '-';
	if (data->data[data->length - 1] != '[')
		*--start = ',';
	buffer_append(data, (struct slice){start, end - start});
}

static void begin_item(struct buffer *data)
{
	if (data->data[data->length - 1] != '[')
		buffer_putc(data, ',');
}

static void append_list(struct buffer *data, const int64_t *numbers, size_t count)
{
	begin_item(data);
	buffer_putc(data, '[');
	for (size_t i = 0; i < count; i++)
		append_number(data, numbers[i]);
	buffer_putc(data, ']');
}

static int64_t id_or_minus_one(uint32_t id)
{
	return id == NO_ID ? -1 : (int64_t)id;
}

/*
 * A sum is its length, the complement of its count and its time by shade. A slice is its length,
 * its label or on a CPU its shade, and the rest as below. Trailing zeros are left out.
 */
static void append_span(const struct track_writer *writer, const struct page_span *span,
                        uint64_t length)
{
	enum { FIELDS = 12 };
	_Static_assert(FIELDS >= 2 + SHADE_COUNT, "a sum must fit");
	int64_t fields[FIELDS] = {(int64_t)length, ~(int64_t)span->count};
	for (int shade = 0; shade < SHADE_COUNT; shade++) {
		if (span->is_sum)
			fields[2 + shade] = (int64_t)span->ns[shade];
		else if (span->ns[shade])
			fields[1] = shade;
	}
	if (!span->is_sum)
		fields[2] = id_or_minus_one(span->other) + 1;
	if (!span->is_sum && span->label != NO_ID) {
		writer->uses_label[span->label] = true;
		fields[1] = span->label;
		fields[3] = span->stack;
		fields[4] = span->cpu + 1;
		fields[5] = span->waker_kind << 1 | span->is_cut;
		fields[6] = span->waker_stack;
	}
	const struct page_verdict *verdict = &span->verdict;
	if (!span->is_sum && span->label != NO_ID) {
		fields[7] = verdict->rule;
		fields[8] = verdict->ns ? verdict->kind + 1 : 0;
		fields[9] = id_or_minus_one(verdict->culprit) + 1;
		/* The last two are mostly 0: the percentage that other causes have, and a thread
		 * that it waited on other than its waker. */
		fields[10] = verdict->ns
		                     ? 100 - lround(100.0 * (double)verdict->ns / (double)length)
		                     : 0;
		fields[11] = verdict->on == span->other ? 0 : id_or_minus_one(verdict->on) + 1 ?: -1;
	}
	size_t count = COUNT_OF(fields);
	while (count > 1 && !fields[count - 1])
		count--;
	append_list(writer->data, fields, count);
}

/* Leaves the object open. */
static void append_track(const struct track_writer *writer, struct json_object *facts,
                         const struct page_track *track)
{
	struct buffer *data = writer->data;
	json_set_count(facts, "start", page_time(writer->page, track->start));
	json_set_count(facts, "summedBelow", track->summed_below);
	begin_item(data);
	append_json(data, facts);
	buffer_truncate(data, data->length - 1);
	buffer_puts(data, ",\"spans\":[");
	uint64_t start = track->start;
	VEC_EACH (span, &track->spans) {
		append_span(writer, span, span->end - start);
		start = span->end;
	}
	buffer_putc(data, ']');
}

static void append_times(const struct track_writer *writer, const struct stack_times *times)
{
	struct buffer *data = writer->data;
	buffer_puts(data, ",\"times\":[");
	uint64_t last_start = writer->page->start;
	VEC_EACH (time, &times->list) {
		uint64_t length = time->end - time->start;
		append_number(data, (int64_t)(time->start - last_start));
		append_number(data, (int64_t)length);
		append_number(data, time->amount == length ? 0 : (int64_t)time->amount);
		append_number(data, time->stack);
		append_number(data, time->label);
		writer->uses_label[time->label] = true;
		last_start = time->start;
	}
	buffer_putc(data, ']');
}

static void set_name(struct json_object *object, const char *key, const struct page *page,
                     uint32_t name)
{
	json_set_text(object, key,
	              name == NO_ID ? NULL : interner_key(&page->frames.names, name).data);
}

static void append_thread(const struct track_writer *writer, const struct page_thread *thread)
{
	struct json_object *facts = json_object_new_object();
	json_set(facts, "id", json_object_new_int64(id_or_minus_one(thread->id)));
	set_name(facts, "name", writer->page, thread->name);
	set_name(facts, "process", writer->page, thread->process);
	set_name(facts, "cgroup", writer->page, thread->cgroup);
	set_name(facts, "shortCgroup", writer->page, thread->short_cgroup);
	json_set_id(facts, "pid", thread->pid);
	json_set_id(facts, "tid", thread->tid);
	json_set_count(facts, "count", thread->count);
	json_set_flag(facts, "isSelected", thread->is_selected);
	json_set_flag(facts, "isBackground", thread->is_background);
	json_set_flag(facts, "isPruned", thread->times.pruned_below || thread->times.lacks_fronts);
	json_set_count(facts, "runningLabel", thread->running_label);
	if (thread->track.spans.count)
		writer->uses_label[thread->running_label] = true;
	append_track(writer, facts, &thread->track);
	append_times(writer, &thread->times);
	buffer_puts(writer->data, "}\n");
}

static void append_labels(const struct track_writer *writer)
{
	buffer_puts(writer->data, ",\"labels\":[");
	for (uint32_t id = 0; id < interner_count(&writer->page->labels); id++) {
		const struct page_label *label = page_label(writer->page, id);
		const int64_t fields[] = {id_or_minus_one(label->comm),
		                          label->state_frame,
		                          id_or_minus_one(label->cause_frame),
		                          label->state,
		                          label->shade,
		                          label->is_idle,
		                          id_or_minus_one(label->cgroup)};
		append_list(writer->data, fields, writer->uses_label[id] ? COUNT_OF(fields) : 0);
		const uint32_t names[] = {label->cgroup, label->comm, label->state_frame,
		                          label->cause_frame};
		for (size_t i = 0; writer->uses_label[id] && i < COUNT_OF(names); i++)
			if (names[i] != NO_ID)
				writer->uses_name[names[i]] = true;
	}
	buffer_puts(writer->data, "]\n");
}

static void append_nodes(const struct track_writer *writer)
{
	const struct page *page = writer->page;
	buffer_puts(writer->data, ",\"nodes\":[");
	for (node_id id = 1; id <= interner_count(&page->nodes); id++) {
		const struct stack_node *node = page_node(page, id);
		append_number(writer->data, id - node->parent);
		append_number(writer->data, node->name);
		writer->uses_name[node->name] = true;
	}
	buffer_puts(writer->data, "],\"sites\":[");
	for (node_id id = 1; id < page->sites.count; id++) {
		if (!holds_id(page->sites.items[id]))
			continue;
		append_number(writer->data, id);
		append_number(writer->data, id_in(page->sites.items[id]));
	}
	buffer_puts(writer->data, "]\n");
}

static void append_names(const struct track_writer *writer)
{
	const struct interner *names = &writer->page->frames.names;
	SCOPED(buffer) kinds = {0};
	SCOPED(buffer) roles = {0};
	buffer_puts(writer->data, ",\"names\":[");
	for (uint32_t id = 0; id < interner_count(names); id++) {
		struct slice name = writer->uses_name[id] ? interner_key(names, id) : slice_of("");
		begin_item(writer->data);
		append_json(writer->data, json_slice(name));
		buffer_putc(&kinds, (char)('0' + viewer_kind_of(name)));
		bool has_roles = id < writer->page->roles.count;
		buffer_putc(&roles, (char)('0' + (has_roles ? writer->page->roles.items[id] : 0)));
	}
	buffer_printf(writer->data, "],\"kinds\":\"%s\",\"roles\":\"%s\"", buffer_string(&kinds),
	              buffer_string(&roles));
}

void append_tracks(struct buffer *data, const struct page *page)
{
	AUTO_FREE bool *uses_name = NEW_ARRAY(bool, interner_count(&page->frames.names));
	AUTO_FREE bool *uses_label = NEW_ARRAY(bool, interner_count(&page->labels));
	struct track_writer writer = {data, page, uses_name, uses_label};
	buffer_puts(data, ",\"threads\":[");
	VEC_EACH (thread, &page->threads)
		append_thread(&writer, thread);
	buffer_puts(data, "],\"cpus\":[");
	VEC_EACH (cpu, &page->cpus) {
		append_track(&writer, json_object_new_object(), cpu);
		buffer_puts(data, "}\n");
	}
	buffer_putc(data, ']');
	append_labels(&writer);
	append_nodes(&writer);
	append_names(&writer);
}
