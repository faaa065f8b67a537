#include "known_layouts.h"

#include <inttypes.h>

#include "base/text.h"
#include "sample.h"

enum { ENOUGH_PROBES = 512, LARGEST_PROBE = 256, COMM_SIZE = 16, CURRENT_TID_AT = 4 };

/* A name, a thread id and a priority, which is how the scheduler's events describe a task. */
enum { TASK_SIZE = COMM_SIZE + 2 * sizeof(int32_t) };

/* What differs between kernels. Real-time ones have longer common fields. */
struct layout {
	unsigned common_size, long_size;
};

static const struct layout layouts[] = {{8, 8}, {8, 4}, {12, 8}, {12, 4}};

void probes_deinit(struct probes *probes)
{
	VEC_EACH (list, &probes->by_attr)
		vec_deinit(&list->samples);
	vec_deinit(&probes->by_attr);
	arena_deinit(&probes->payloads);
	int_map_deinit(&probes->forks);
	int_map_deinit(&probes->exits);
}

static bool lacks_format(const struct probes *probes, const struct attr *attr)
{
	return attr->type == PERF_TYPE_TRACEPOINT && attr->sample_type & PERF_SAMPLE_RAW &&
	       !formats_find(probes->formats, attr->config);
}

static const struct probe_list *probes_of(const struct probes *probes, const struct attr *attr)
{
	static const struct probe_list none;
	return attr->index < probes->by_attr.count ? &probes->by_attr.items[attr->index] : &none;
}

static void note_first(struct int_map *times, const struct record *record)
{
	uint32_t tid = u32_at(record_body(record), 2 * sizeof(uint32_t));
	if (!int_map_get(times, tid))
		int_map_set(times, tid, record->time);
}

void probes_add(struct probes *probes, struct record record)
{
	if (record.type == PERF_RECORD_FORK || record.type == PERF_RECORD_EXIT)
		note_first(record.type == PERF_RECORD_FORK ? &probes->forks : &probes->exits,
		           &record);
	struct sample sample;
	if (record.type != PERF_RECORD_SAMPLE || !lacks_format(probes, record.attr) ||
	    probes_of(probes, record.attr)->samples.count == ENOUGH_PROBES ||
	    !sample_split(&record, &sample))
		return;
	struct cursor payload = cursor_over(sample.payload, record.swapped);
	payload.left = MIN(payload.left, LARGEST_PROBE);
	payload.at = arena_copy(&probes->payloads, (struct slice){payload.at, payload.left});
	struct probe_list *list = vec_slot(&probes->by_attr, record.attr->index);
	vec_push(&list->samples, (struct probe){record.time, payload});
}

bool probes_want_more(const struct probes *probes, const struct attrs *attrs)
{
	VEC_EACH (attr, &attrs->list)
		if (lacks_format(probes, *attr) &&
		    probes_of(probes, *attr)->samples.count < ENOUGH_PROBES)
			return true;
	return false;
}

static unsigned round_up(unsigned size, unsigned unit)
{
	return (size + unit - 1) / unit * unit;
}

/* The kernel pads a payload so that it ends on 8 bytes, counting its 4-byte length. */
static bool has_size(struct cursor payload, unsigned size)
{
	return payload.left >= size && payload.left < size + sizeof(uint64_t);
}

static bool holds_task(struct cursor payload, unsigned offset)
{
	enum { PID_LIMIT = 4 << 20, LOWEST_PRIORITY = 140 };
	cursor_skip(&payload, offset);
	struct slice comm = cursor_padded_string(&payload, COMM_SIZE);
	uint32_t tid = cursor_u32(&payload);
	int32_t priority = cursor_u32(&payload);
	return !payload.failed && comm.length < COMM_SIZE && tid <= PID_LIMIT && priority >= -1 &&
	       priority <= LOWEST_PRIORITY;
}

static uint32_t tid_at(const struct probe *probe, unsigned task_offset)
{
	return u32_at(probe->payload, task_offset + COMM_SIZE);
}

static unsigned state_offset(struct layout layout)
{
	return round_up(layout.common_size + TASK_SIZE, layout.long_size);
}

static unsigned next_offset(struct layout layout)
{
	return state_offset(layout) + layout.long_size;
}

static uint64_t state_of(const struct probe *probe, struct layout layout)
{
	return layout.long_size == sizeof(uint64_t) ? u64_at(probe->payload, state_offset(layout))
	                                            : u32_at(probe->payload, state_offset(layout));
}

static bool are_switches(const struct probe_list *list, struct layout layout)
{
	enum { STATE_LIMIT = 1 << 13 };
	VEC_EACH (probe, &list->samples)
		if (!has_size(probe->payload, next_offset(layout) + TASK_SIZE) ||
		    !holds_task(probe->payload, layout.common_size) ||
		    !holds_task(probe->payload, next_offset(layout)) ||
		    tid_at(probe, layout.common_size) != u32_at(probe->payload, CURRENT_TID_AT) ||
		    state_of(probe, layout) >= STATE_LIMIT)
			return false;
	return list->samples.count != 0;
}

/* Until Linux 5.15 a `success` field, always 1, came before the target CPU. 0 if neither fits. */
static unsigned wake_cpu_offset(const struct probe_list *list, struct layout layout)
{
	unsigned after_task = layout.common_size + TASK_SIZE;
	bool fits_new = true, fits_old = true;
	VEC_EACH (probe, &list->samples) {
		if (!holds_task(probe->payload, layout.common_size))
			return 0;
		fits_new &= has_size(probe->payload, after_task + 4) &&
		            u32_at(probe->payload, after_task) < MAX_CPUS;
		fits_old &= has_size(probe->payload, after_task + 8) &&
		            u32_at(probe->payload, after_task) == 1;
	}
	return !list->samples.count ? 0 : fits_old ? after_task + 4 : fits_new ? after_task : 0;
}

bool probes_fit(const struct probes *probes, const struct attr *attr, const struct format *format)
{
	size_t size = MIN(format_fixed_size(format), LARGEST_PROBE);
	struct field previous = format_field(format, "prev_pid");
	bool is_wake = format_field(format, "target_cpu").size != 0;
	VEC_EACH (probe, &probes_of(probes, attr)->samples) {
		struct cursor payload = probe->payload;
		if (payload.left < size)
			return false;
		if (previous.size &&
		    u32_at(payload, previous.offset) != u32_at(payload, CURRENT_TID_AT))
			return false;
		if (is_wake && format_field(format, "comm").size == COMM_SIZE &&
		    !has_size(payload, size))
			return false;
	}
	return true;
}

static void describe_field(struct buffer *text, const char *prefix, const char *declaration,
                           unsigned offset, unsigned size)
{
	buffer_printf(text, "\tfield:int %s%s;\toffset:%u;\tsize:%u;\tsigned:0;\n", prefix,
	              declaration, offset, size);
}

/* Starts the text that tracefs would have given, up to the event's first task. */
static void describe_start(struct buffer *text, const char *name, const struct attr *attr)
{
	buffer_printf(text, "name: %s\nID: %" PRIu64 "\nformat:\n", name, attr->config);
	describe_field(text, "common_", "flags", 2, 1);
	describe_field(text, "common_", "pid", CURRENT_TID_AT, 4);
	buffer_putc(text, '\n');
}

static void describe_task(struct buffer *text, const char *prefix, unsigned offset)
{
	describe_field(text, prefix, "comm[16]", offset, COMM_SIZE);
	describe_field(text, prefix, "pid", offset + COMM_SIZE, 4);
	describe_field(text, prefix, "prio", offset + COMM_SIZE + 4, 4);
}

static void add_switch(struct formats *found, const struct attr *attr,
                       const struct probe_list *list, struct layout layout, enum state_quirk *quirk)
{
	bool has_raw_states = false;
	VEC_EACH (probe, &list->samples) {
		uint64_t state = state_of(probe, layout);
		has_raw_states |= state > TODAYS_PREEMPTED || state & (state - 1);
		/* The idle task never sleeps. */
		if (state == 1 && tid_at(probe, layout.common_size) == 0)
			*quirk = STATES_SHIFTED;
	}
	SCOPED(buffer) text = {0};
	describe_start(&text, "sched_switch", attr);
	describe_task(&text, "prev_", layout.common_size);
	describe_field(&text, "prev_", "state", state_offset(layout), layout.long_size);
	describe_task(&text, "next_", next_offset(layout));
	buffer_puts(&text, "\nprint fmt: ");
	if (has_raw_states)
		buffer_puts(&text, "{1,\"S\"} {2,\"D\"} {4,\"T\"} {8,\"t\"} {16,\"Z\"} {32,\"X\"} "
		                   "{64,\"x\"} {128,\"K\"} {256,\"W\"} {512,\"P\"} {1024,\"N\"}");
	formats_add(found, slice_of("sched"), buffer_slice(&text));
}

static void add_wake(struct formats *found, const char *name, const struct attr *attr,
                     const struct probe_list *list, struct layout layout)
{
	SCOPED(buffer) text = {0};
	describe_start(&text, name, attr);
	describe_task(&text, "", layout.common_size);
	describe_field(&text, "", "target_cpu", wake_cpu_offset(list, layout), 4);
	buffer_putc(&text, '\n');
	formats_add(found, slice_of("sched"), buffer_slice(&text));
}

/*
 * The three wake events have one layout, and so do some others. The kernel numbers them next to
 * sched_switch, up or down; that is a hint, which the samples must not contradict.
 */
enum { DISTANCE_WAKEUP_NEW = 1, DISTANCE_WAKEUP, DISTANCE_WAKING };

struct inquiry {
	const struct probes *probes;
	const struct attr *switches;
	struct layout layout;
};

static uint64_t distance_of(const struct inquiry *inquiry, const struct attr *attr)
{
	uint64_t id = attr->config, switch_id = inquiry->switches->config;
	return MAX(id, switch_id) - MIN(id, switch_id);
}

static uint32_t subject_of(const struct inquiry *inquiry, const struct probe *probe)
{
	return tid_at(probe, inquiry->layout.common_size);
}

/* As sched_process_exit and sched_process_free do. */
static bool tells_of_ends(const struct inquiry *inquiry, const struct probe_list *list)
{
	size_t count = 0;
	VEC_EACH (probe, &list->samples) {
		uint32_t tid = subject_of(inquiry, probe);
		uint64_t exit_time = int_map_get(&inquiry->probes->exits, tid);
		count += tid == u32_at(probe->payload, CURRENT_TID_AT) ||
		         (exit_time && exit_time <= probe->time);
	}
	return 10 * count > 9 * list->samples.count;
}

static bool names_earlier(const struct inquiry *inquiry, const struct probe_list *list,
                          const struct probe *later)
{
	VEC_EACH (probe, &list->samples)
		if (probe->time < later->time &&
		    subject_of(inquiry, probe) == subject_of(inquiry, later))
			return true;
	return false;
}

static bool wakes_new_threads(const struct inquiry *inquiry, const struct attr *attr)
{
	const struct probe_list *list = probes_of(inquiry->probes, attr);
	bool are_forked = true;
	VEC_EACH (probe, &list->samples) {
		if (names_earlier(inquiry, list, probe) ||
		    names_earlier(inquiry, probes_of(inquiry->probes, inquiry->switches), probe))
			return false;
		are_forked &= int_map_get(&inquiry->probes->forks, subject_of(inquiry, probe)) != 0;
	}
	return are_forked || distance_of(inquiry, attr) == DISTANCE_WAKEUP_NEW;
}

static bool precedes_switch_ins(const struct inquiry *inquiry, const struct probe_list *wakes)
{
	size_t followed = 0;
	VEC_EACH (wake, &wakes->samples)
		VEC_EACH (later, &probes_of(inquiry->probes, inquiry->switches)->samples)
			if (later->time >= wake->time &&
			    tid_at(later, next_offset(inquiry->layout)) ==
			            subject_of(inquiry, wake)) {
				followed++;
				break;
			}
	return 2 * followed > wakes->samples.count;
}

static bool is_numbered_as_wake(const struct inquiry *inquiry, const struct attr *attr)
{
	uint64_t distance = distance_of(inquiry, attr);
	return distance == DISTANCE_WAKEUP || distance == DISTANCE_WAKING;
}

/* Positive if `a`'s samples mostly come just before `b`'s of the same thread. */
static int lead_of(const struct inquiry *inquiry, const struct attr *a, const struct attr *b)
{
	int votes = 0;
	VEC_EACH (probe, &probes_of(inquiry->probes, a)->samples) {
		uint64_t nearest = NS_PER_MS;
		int vote = 0;
		VEC_EACH (other, &probes_of(inquiry->probes, b)->samples) {
			uint64_t gap =
				MAX(probe->time, other->time) - MIN(probe->time, other->time);
			if (gap < nearest &&
			    subject_of(inquiry, probe) == subject_of(inquiry, other)) {
				nearest = gap;
				vote = COMPARE(other->time, probe->time);
			}
		}
		votes += vote;
	}
	return votes;
}

static void name_wake(const struct inquiry *inquiry, const struct attr *attr, const char *name,
                      struct formats *found)
{
	add_wake(found, name, attr, probes_of(inquiry->probes, attr), inquiry->layout);
}

static void name_pair(const struct inquiry *inquiry, const struct attr *a, const struct attr *b,
                      struct formats *found)
{
	int lead = is_numbered_as_wake(inquiry, a) && is_numbered_as_wake(inquiry, b)
	                   ? COMPARE(distance_of(inquiry, a), distance_of(inquiry, b))
	                   : lead_of(inquiry, a, b);
	if (!lead)
		return;
	name_wake(inquiry, lead > 0 ? a : b, "sched_waking", found);
	name_wake(inquiry, lead > 0 ? b : a, "sched_wakeup", found);
}

static void recognise_wakes(const struct inquiry *inquiry, const struct attrs *attrs,
                            struct formats *found)
{
	enum { MOST_LOOKALIKES = 16 };
	const struct attr *wakes[MOST_LOOKALIKES];
	size_t count = 0, examined = 0;
	VEC_EACH (attr, &attrs->list) {
		const struct probe_list *list = probes_of(inquiry->probes, *attr);
		if (!wake_cpu_offset(list, inquiry->layout) || tells_of_ends(inquiry, list) ||
		    ++examined > MOST_LOOKALIKES)
			continue;
		if (wakes_new_threads(inquiry, *attr))
			name_wake(inquiry, *attr, "sched_wakeup_new", found);
		else if (is_numbered_as_wake(inquiry, *attr) || precedes_switch_ins(inquiry, list))
			wakes[count++] = *attr;
	}
	/* Of the two names, sched_wakeup claims less about wakers. */
	if (count == 1)
		name_wake(inquiry, wakes[0],
		          distance_of(inquiry, wakes[0]) == DISTANCE_WAKING ? "sched_waking"
		                                                            : "sched_wakeup",
		          found);
	else if (count == 2)
		name_pair(inquiry, wakes[0], wakes[1], found);
}

void probes_recognise(const struct probes *probes, const struct attrs *attrs, struct formats *found,
                      enum state_quirk *quirk)
{
	VEC_EACH (attr, &attrs->list)
		for (size_t i = 0; i < COUNT_OF(layouts); i++) {
			if (!are_switches(probes_of(probes, *attr), layouts[i]))
				continue;
			add_switch(found, *attr, probes_of(probes, *attr), layouts[i], quirk);
			recognise_wakes(&(struct inquiry){probes, *attr, layouts[i]}, attrs, found);
			return;
		}
}
