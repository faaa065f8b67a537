#include "decoder.h"

#include "simpleperf.h"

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

/* `layout` is that of the record's stamp. */
ALWAYS_INLINE struct event *begin_event(const struct record *record,
                                        const struct stamp_layout *layout, size_t size,
                                        struct batch *batch)
{
	struct event *event = batch_begin_event(batch, size, record->time, record->cpu);
	if (layout->tid != ABSENT) {
		struct slice ids = {record->stamp + layout->tid, 2 * sizeof(int32_t)};
		struct cursor task = cursor_over(ids, record->swapped);
		read_task(&task, event);
	}
	return event;
}

static inline struct decoded unless_damaged(struct event *event, bool is_damaged)
{
	return (struct decoded){is_damaged ? NULL : event, is_damaged};
}

static void set_cgroup(struct decoder *decoder, uint64_t id, struct event *event)
{
	struct recording *recording = decoder->recording;
	event->cgroup = int_map_get(&recording->cgroups.by_id, id);
	if (event->cgroup == NO_CGROUP && id)
		event->cgroup =
			cgroups_of_id(&recording->cgroups, recording_edit_info(recording), id);
}

static struct raw_stack *add_stack(struct event *event, struct batch *batch)
{
	struct raw_stack *stack = batch_take(batch, sizeof *stack);
	*stack = *event->stack;
	event->stack = stack;
	return stack;
}

/* Newer perf keeps the real sample in the payload, at times with pid and tid swapped. */
NEVER_INLINE bool decode_offcpu_payload(struct decoder *decoder, struct cursor payload,
                                        struct event *event, struct batch *batch)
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
	struct raw_stack *stack = add_stack(event, batch);
	stack->kernel.count = stack->user.count = 0;
	callchain_split(callchain, payload.swapped, false, batch, stack);
	return !payload.failed;
}

ALWAYS_INLINE uint64_t period_of(const struct record *record)
{
	const struct attr *attr = record->attr;
	if (attr->head.period != ABSENT)
		return stamp_u64(record, attr->head.period);
	return attr->flags & ATTR_FREQUENCY ? 1 : MAX(attr->period_or_frequency, 1);
}

static inline size_t event_size(enum event_kind kind)
{
	_Static_assert(EVENT_SIZE_WITH(wakee) <= EVENT_SIZE_WITH(sched_switch), "one size serves");
	return kind <= EVENT_WAKEUP_NEW ? EVENT_SIZE_WITH(sched_switch) : sizeof(struct event);
}

struct decoded decode_sample(struct decoder *decoder, const struct record *record,
                             struct batch *batch)
{
	const struct attr *attr = record->attr;
	struct sample sample;
	if (!sample_split(record, &sample))
		return (struct decoded){.is_damaged = true};

	struct event *event = begin_event(record, &attr->head, event_size(attr->kind), batch);
	event->kind = attr->kind;
	event->source = attr->index;
	event->period = period_of(record);
	if (attr->payload.size && !raw_payload_decode(&attr->payload, &decoder->recording->kernel,
	                                              sample.payload, event, &batch->free))
		return (struct decoded){.is_damaged = true};
	if (attr->cgroup_from_end)
		set_cgroup(decoder, sample.cgroup, event);
	if (decoder->stacks_of & EVENT_BIT(event->kind) || event_is_preemption(event))
		sample_stack(record, &sample, batch, add_stack(event, batch));
	if (__builtin_expect(event->kind != EVENT_OFFCPU_SAMPLE, 1))
		return (struct decoded){.event = event};

	if (event->time >= FIRST_FAKE_TIME) {
		event->time = NO_TIME;
		event->cpu = UNKNOWN_ID;
	}
	return unless_damaged(
		event, attr->sample_type & PERF_SAMPLE_RAW && attr->type != PERF_TYPE_TRACEPOINT &&
			       !decode_offcpu_payload(decoder,
	                                              cursor_over(sample.payload, record->swapped),
	                                              event, batch));
}

struct decoded decode_switch(const struct decoder *decoder, const struct record *record,
                             struct batch *batch)
{
	struct event *event =
		begin_event(record, &record->attr->trailer, EVENT_SIZE_WITH(switch_record), batch);
	event->kind =
		record->misc & PERF_RECORD_MISC_SWITCH_OUT ? EVENT_SWITCH_OUT : EVENT_SWITCH_IN;
	event->switch_record.state = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
	                                     ? TASK_RUNNABLE
	                                     : decoder->unmarked_state;
	event->switch_record.other_pid = event->switch_record.other_tid = UNKNOWN_ID;
	if (record->type != PERF_RECORD_SWITCH_CPU_WIDE)
		return (struct decoded){.event = event};
	struct cursor body = record_body(record);
	event->switch_record.other_pid = read_task_id(&body);
	event->switch_record.other_tid = read_task_id(&body);
	return unless_damaged(event, body.failed);
}

static void decode_comm(const struct record *record, struct cursor *body, struct event *event)
{
	int32_t current_tid = event->tid;
	event->kind = EVENT_COMM;
	read_task(body, event);
	event->rename.is_by_itself = event->tid == current_tid;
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
		if (cursor_u32(body) & SIMPLEPERF_JIT_PROTECTION)
			mapping->file_offset = mapping->start;
		cursor_skip(body, sizeof(uint32_t)); /* flags */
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

static void decode_deferred_stack(struct cursor *body, struct event *event, struct batch *batch)
{
	uint64_t cookie = cursor_u64(body);
	struct slice callchain = cursor_array(body, cursor_u64(body), sizeof(uint64_t));
	event->kind = EVENT_DEFERRED_STACK;
	struct raw_stack *stack = add_stack(event, batch);
	callchain_split(callchain, body->swapped, false, batch, stack);
	stack->cookie = cookie;
}

/* False if the record makes no event. */
static bool read_side_band(struct decoder *decoder, const struct record *record,
                           struct cursor *body, struct event *event, struct batch *batch)
{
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
		/* simpleperf dates an app's code from when it was loaded, which may be days ago. */
		if (decoder->recording->info->format == CAPTURE_SIMPLEPERF)
			event->time = NO_TIME;
		return decode_mapping(record, body, event);
	case PERF_RECORD_KSYMBOL:
		return decode_kernel_symbol(body, event);
	case RECORD_DEFERRED_CALLCHAIN:
		decode_deferred_stack(body, event, batch);
		return true;
	default:
		return false;
	}
	if (decoder->follows_processes && event->pid > 0)
		int_map_set(&decoder->pid_of_tid, (uint32_t)event->tid, event->pid);
	return true;
}

struct decoded decode_side_band(struct decoder *decoder, const struct record *record,
                                struct batch *batch)
{
	struct event *event = begin_event(record, &record->attr->trailer, sizeof *event, batch);
	struct cursor body = record_body(record);
	bool is_event = read_side_band(decoder, record, &body, event, batch);
	return unless_damaged(is_event ? event : NULL, body.failed);
}
