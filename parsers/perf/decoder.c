#include "decoder.h"

void decoder_deinit(struct decoder *decoder)
{
	int_map_deinit(&decoder->pid_of_tid);
}

static inline int32_t read_task_id(struct cursor *body)
{
	int32_t id = cursor_u32(body);
	return MAX(id, UNKNOWN_ID);
}

ALWAYS_INLINE void read_task(struct cursor *body, struct event *event)
{
	event->pid = read_task_id(body);
	event->tid = read_task_id(body);
}

static bool is_thread_of(const struct decoder *decoder, int32_t tid, int32_t pid)
{
	return pid > 0 && int_map_get(&decoder->pid_of_tid, (uint32_t)tid) == (uint32_t)pid;
}

static void set_cgroup(struct decoder *decoder, uint64_t id, struct event *event)
{
	event->cgroup = cgroups_of_id(&decoder->recording->cgroups, decoder->recording->info, id);
}

static struct raw_stack *new_stack(struct decoder *decoder, struct event *event)
{
	decoder->stack = empty_stack;
	event->stack = &decoder->stack;
	return &decoder->stack;
}

/* Newer perf keeps the real sample in the payload, at times with pid and tid swapped. */
static bool decode_offcpu_payload(struct decoder *decoder, struct cursor payload,
                                  struct event *event)
{
	read_task(&payload, event);
	if (is_thread_of(decoder, event->pid, event->tid)) {
		int32_t tid = event->pid;
		event->pid = event->tid;
		event->tid = tid;
	}
	event->period = cursor_u64(&payload);
	struct slice callchain = cursor_array(&payload, cursor_u64(&payload), sizeof(uint64_t));
	if (event->cgroup != NO_CGROUP)
		set_cgroup(decoder, u64_at(payload, 0), event);
	decoder->stack = *event->stack;
	event->stack = &decoder->stack;
	decoder->stack.kernel.count = decoder->stack.user.count = 0;
	callchain_split(callchain, payload.swapped, false, &decoder->scratch, &decoder->stack);
	return !payload.failed;
}

static uint64_t period_of(const struct record *record)
{
	const struct attr *attr = record->attr;
	if (attr->head.period != ABSENT)
		return u64_at(record_stamp(record), attr->head.period);
	return attr->flags & ATTR_FREQUENCY ? 1 : MAX(attr->period_or_frequency, 1);
}

static bool decode_sample(struct decoder *decoder, const struct record *record, struct event *event)
{
	struct attr *attr = record->attr;
	struct sample sample;
	if (!sample_split(record, &sample))
		return false;
	event->kind = attr->kind;
	event->source = attr->index;
	event->period = period_of(record);
	bool has_payload = attr->sample_type & PERF_SAMPLE_RAW;
	if (attr->type == PERF_TYPE_TRACEPOINT && has_payload &&
	    !raw_payload_decode(&attr->payload, &decoder->recording->kernel,
	                        cursor_over(sample.payload, record->swapped), event))
		return false;
	if (attr->cgroup_from_end)
		set_cgroup(decoder, sample.cgroup, event);
	if (decoder->stacks_of & EVENT_BIT(event->kind))
		sample_stack(record, &sample, &decoder->scratch, new_stack(decoder, event));
	if (event->kind != EVENT_OFFCPU_SAMPLE)
		return true;

	if (event->time >= FIRST_FAKE_TIME) {
		event->time = NO_TIME;
		event->cpu = UNKNOWN_ID;
	}
	return !has_payload ||
	       decode_offcpu_payload(decoder, cursor_over(sample.payload, record->swapped), event);
}

static void decode_switch(const struct decoder *decoder, const struct record *record,
                          struct cursor *body, struct event *event)
{
	bool is_cpu_wide = record->type == PERF_RECORD_SWITCH_CPU_WIDE;
	event->kind =
		record->misc & PERF_RECORD_MISC_SWITCH_OUT ? EVENT_SWITCH_OUT : EVENT_SWITCH_IN;
	event->switch_record.state = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
	                                     ? TASK_RUNNABLE
	                                     : decoder->unmarked_state;
	event->switch_record.other_pid = is_cpu_wide ? read_task_id(body) : UNKNOWN_ID;
	event->switch_record.other_tid = is_cpu_wide ? read_task_id(body) : UNKNOWN_ID;
}

static void decode_comm(const struct record *record, struct cursor *body, struct event *event)
{
	event->kind = EVENT_COMM;
	read_task(body, event);
	event->rename.comm = cursor_padded_string(body, body->left);
	event->rename.is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
}

static void decode_fork_or_exit(const struct record *record, struct cursor *body,
                                struct event *event)
{
	event->kind = record->type == PERF_RECORD_FORK ? EVENT_FORK : EVENT_EXIT;
	event->pid = read_task_id(body);
	event->fork.parent_pid = read_task_id(body);
	event->tid = read_task_id(body);
	event->fork.parent_tid = read_task_id(body);
	if (record->misc & MISC_SYNTHESIZED_FORK)
		event->time = NO_TIME;
	event->fork.is_synthesized = record->misc & MISC_SYNTHESIZED_FORK || record->time == 0;
}

static void read_file_identity(const struct record *record, struct cursor *body,
                               struct mapping_event *mapping)
{
	if (record->misc & MISC_MAPPING_HAS_BUILD_ID) {
		uint8_t length = cursor_u8(body);
		mapping->build_id.length = MIN(length, MAX_BUILD_ID_LENGTH);
		cursor_skip(body, 3);
		cursor_copy(body, mapping->build_id.bytes, MAX_BUILD_ID_LENGTH);
	} else {
		mapping->device_major = cursor_u32(body);
		mapping->device_minor = cursor_u32(body);
		mapping->inode = cursor_u64(body);
		mapping->inode_generation = cursor_u64(body);
	}
}

/* False for a guest's mapping. */
static bool decode_mapping(const struct record *record, struct cursor *body, struct event *event)
{
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct mapping_event *mapping = &event->mapping;
	event->kind = EVENT_MAP;
	read_task(body, event);
	*mapping = (struct mapping_event){
		.is_kernel = mode == PERF_RECORD_MISC_KERNEL,
		.is_executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA),
	};
	mapping->start = cursor_u64(body);
	mapping->length = cursor_u64(body);
	mapping->file_offset = cursor_u64(body);
	if (record->type == PERF_RECORD_MMAP2) {
		read_file_identity(record, body, mapping);
		cursor_skip(body, 2 * sizeof(uint32_t)); /* protection and flags */
	}
	mapping->path = cursor_padded_string(body, body->left);
	return mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER;
}

/* False when the symbol goes away: the next one at its address replaces it anyway. */
static bool decode_kernel_symbol(struct cursor *body, struct event *event)
{
	event->kind = EVENT_KERNEL_SYMBOL;
	event->kernel_symbol.start = cursor_u64(body);
	event->kernel_symbol.length = cursor_u32(body);
	cursor_skip(body, sizeof(uint16_t)); /* type */
	uint16_t flags = cursor_u16(body);
	event->kernel_symbol.name = cursor_padded_string(body, body->left);
	return !(flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
}

static void decode_deferred_stack(struct decoder *decoder, struct cursor *body, struct event *event)
{
	uint64_t cookie = cursor_u64(body);
	struct slice callchain = cursor_array(body, cursor_u64(body), sizeof(uint64_t));
	event->kind = EVENT_DEFERRED_STACK;
	callchain_split(callchain, body->swapped, false, &decoder->scratch,
	                new_stack(decoder, event));
	decoder->stack.cookie = cookie;
}

/* False if the record makes no event. */
static bool decode_side_band(struct decoder *decoder, const struct record *record,
                             struct cursor *body, struct event *event)
{
	if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		decode_switch(decoder, record, body, event);
		return true;
	}
	if (record->time == 0) {
		event->time = NO_TIME;
		event->cpu = UNKNOWN_ID;
	}
	switch (record->type) {
	case PERF_RECORD_COMM:
		decode_comm(record, body, event);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		decode_fork_or_exit(record, body, event);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return decode_mapping(record, body, event);
	case PERF_RECORD_KSYMBOL:
		return decode_kernel_symbol(body, event);
	case RECORD_DEFERRED_CALLCHAIN:
		decode_deferred_stack(decoder, body, event);
		return true;
	default:
		return false;
	}
	if (decoder->follows_processes && event->pid > 0)
		int_map_set(&decoder->pid_of_tid, (uint32_t)event->tid, event->pid);
	return true;
}

enum decode_result decode_record(struct decoder *decoder, const struct record *record,
                                 struct event *event)
{
	event_reset(event, record->time, record->cpu);
	int8_t task_at = record_layout(record)->tid;
	if (task_at != ABSENT) {
		struct cursor task = record_stamp(record);
		cursor_skip(&task, task_at);
		read_task(&task, event);
	}
	if (record->type == PERF_RECORD_SAMPLE)
		return decode_sample(decoder, record, event) ? DECODED : DECODED_DAMAGE;

	struct cursor body = record_body(record);
	bool is_event = decode_side_band(decoder, record, &body, event);
	return body.failed ? DECODED_DAMAGE : is_event ? DECODED : DECODED_NOTHING;
}
