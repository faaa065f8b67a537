#include "metadata.h"

#include "record.h"
#include "simpleperf.h"

static const char *keep(struct recording *recording, struct slice text)
{
	return arena_copy(&recording->info->strings, text);
}

static struct slice read_string(struct cursor *section)
{
	return cursor_padded_string(section, cursor_u32(section));
}

/* NULL if it is empty. */
static const char *keep_string(struct recording *recording, struct cursor *section)
{
	struct slice text = read_string(section);
	return text.length ? keep(recording, text) : NULL;
}

static void read_build_id(struct recording *recording, uint16_t misc, struct cursor *body)
{
	struct file_build_id file = {.id.length = MAX_BUILD_ID_LENGTH};
	cursor_skip(body, sizeof(int32_t)); /* pid */
	cursor_copy(body, file.id.bytes, MAX_BUILD_ID_LENGTH);
	uint8_t length = cursor_u8(body);
	cursor_skip(body, 3);
	if (misc & MISC_BUILD_ID_HAS_LENGTH)
		file.id.length = MIN(length, MAX_BUILD_ID_LENGTH);

	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (body->failed || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER)
		return;
	file.is_kernel = mode == PERF_RECORD_MISC_KERNEL;
	file.path = keep(recording, cursor_padded_string(body, body->left));
	vec_push(&recording->info->build_ids, file);
}

static void read_build_ids(struct recording *recording, struct cursor *section)
{
	for (struct record entry; record_frame(*section, &entry);
	     cursor_skip(section, entry.size)) {
		struct cursor body = record_fields(&entry);
		read_build_id(recording, entry.misc, &body);
	}
	if (section->left)
		cursor_fail(section);
}

static void read_cpu_counts(struct recording *recording, struct cursor *section)
{
	uint32_t present = cursor_u32(section);
	uint32_t online = cursor_u32(section);
	/* Old versions wrote the two in the other order. */
	recording->info->cpu_count = MIN(MIN(present, online), MAX_CPUS);
}

static void read_command_line(struct recording *recording, struct cursor *section)
{
	uint32_t count = cursor_u32(section);
	recording->info->command_line.count = 0;
	for (uint32_t i = 0; i < MIN(count, MAX_COMMAND_WORDS); i++) {
		struct slice word = read_string(section);
		if (section->failed)
			return;
		vec_push(&recording->info->command_line, keep(recording, word));
	}
}

static void read_event_names(struct recording *recording, struct cursor *section)
{
	uint32_t count = cursor_u32(section);
	uint32_t attr_size = cursor_u32(section);
	for (uint32_t i = 0; i < count && !section->failed; i++) {
		cursor_skip(section, attr_size);
		uint32_t id_count = cursor_u32(section);
		struct slice name = read_string(section);
		struct slice ids = cursor_array(section, id_count, sizeof(uint64_t));

		struct attrs *attrs = &recording->attrs;
		struct attr *attr =
			attrs_find(attrs, u64_at(cursor_over(ids, section->swapped), 0));
		if (!id_count && i < attrs->list.count)
			attr = attrs->list.items[i];
		if (attr && name.length && !section->failed)
			attr->name = keep(recording, name);
	}
}

static void read_clock_data(struct recording *recording, struct cursor *section)
{
	enum { KNOWN_VERSION = 1 };
	if (cursor_u32(section) != KNOWN_VERSION)
		return;
	cursor_skip(section, sizeof(uint32_t)); /* the clock, which the events name too */
	uint64_t wall_time = cursor_u64(section), capture_time = cursor_u64(section);
	if (!section->failed)
		recording->info->clock_reference =
			(struct clock_reference){wall_time, capture_time};
}

struct error *recording_read_feature(struct recording *recording, uint64_t feature,
                                     struct cursor section)
{
	struct capture_info *info = recording->info;
	recording->is_from_stat |= feature == FEATURE_STAT;
	/* A pipe's last feature is empty, and may bear the number of a later version's real one. */
	if (!section.left)
		return NULL;
	if (feature >= FIRST_SIMPLEPERF_FEATURE)
		return simpleperf_read_feature(recording, feature, section);
	switch (feature) {
	case FEATURE_TRACING_DATA:
		return formats_read(&recording->formats, cursor_bytes(&section, section.left));
	case FEATURE_BUILD_IDS:
		read_build_ids(recording, &section);
		break;
	case FEATURE_HOSTNAME:
		info->hostname = keep_string(recording, &section);
		break;
	case FEATURE_KERNEL_RELEASE:
		info->kernel_release = keep_string(recording, &section);
		break;
	case FEATURE_PERF_VERSION:
		info->perf_version = keep_string(recording, &section);
		break;
	case FEATURE_ARCH:
		info->arch = keep_string(recording, &section);
		info->architecture = architecture_of(info->arch);
		break;
	case FEATURE_CPU_COUNTS:
		read_cpu_counts(recording, &section);
		break;
	case FEATURE_COMMAND_LINE:
		read_command_line(recording, &section);
		break;
	case FEATURE_EVENT_NAMES:
		read_event_names(recording, &section);
		break;
	case FEATURE_CLOCK_DATA:
		read_clock_data(recording, &section);
		break;
	case FEATURE_DIRECTORY:
		recording->is_part_of_directory = cursor_u64(&section) != 0; /* the version */
		break;
	default:
		break;
	}
	return section.failed ? error_new("header section %u is damaged", (unsigned)feature) : NULL;
}

static struct error *read_attr(struct recording *recording, struct cursor body)
{
	struct cursor ids = body;
	cursor_skip(&ids, attr_stored_size(body));
	return attrs_add(&recording->attrs, body, ids);
}

static void note_target(struct target_evidence *targets, int64_t tid)
{
	*((int32_t)tid == UNKNOWN_ID ? &targets->names_all_tasks : &targets->names_tasks) = true;
}

static void read_id_index(struct recording *recording, struct cursor *body)
{
	for (uint64_t count = cursor_u64(body); count && !body->failed; count--) {
		uint64_t id = cursor_u64(body);
		cursor_skip(body, sizeof(uint64_t)); /* the buffer's index */
		uint64_t cpu = cursor_u64(body);
		uint64_t tid = cursor_u64(body);
		const struct attr *attr = attrs_find(&recording->attrs, id);
		if (!attr || body->failed)
			continue;
		if (cpu < MAX_CPUS) {
			attrs_set_cpu(&recording->attrs, id, cpu);
			int_map_set(&recording->targets.known_cpus, cpu, true);
		} else {
			recording->attrs.has_thread_buffers = true;
		}
		/* perf may open its own events more widely than it was asked to record. */
		if ((attr_is_dummy(attr) && recording->attrs.list.count > 1) ||
		    attr_is_software(attr, PERF_COUNT_SW_BPF_OUTPUT))
			continue;
		note_target(&recording->targets, tid);
		if (cpu < MAX_CPUS)
			int_map_set(&recording->targets.traced_cpus, cpu, true);
	}
}

static void read_event_update(struct recording *recording, struct cursor *body)
{
	uint64_t kind = cursor_u64(body);
	struct attr *attr = attrs_find(&recording->attrs, cursor_u64(body));
	if (attr && kind == EVENT_UPDATE_NAME && body->left)
		attr->name = keep(recording, cursor_padded_string(body, body->left));
}

struct error *recording_read_record(struct recording *recording, uint32_t type, uint16_t misc,
                                    struct cursor body)
{
	if (type == RECORD_CGROUP || type >= RECORD_ATTR)
		recording_edit_info(recording);
	if (type >= FIRST_SIMPLEPERF_RECORD)
		return simpleperf_read_record(recording, type, body);
	switch (type) {
	case RECORD_ATTR:
		return read_attr(recording, body);
	case RECORD_FEATURE: {
		uint64_t feature = cursor_u64(&body);
		return recording_read_feature(recording, feature, body);
	}
	case RECORD_CGROUP: {
		uint64_t id = cursor_u64(&body);
		cgroups_name(&recording->cgroups, recording->info, id,
		             cursor_padded_string(&body, body.left));
		break;
	}
	case RECORD_BUILD_ID:
		read_build_id(recording, misc, &body);
		break;
	case RECORD_ID_INDEX:
		read_id_index(recording, &body);
		break;
	case RECORD_THREAD_MAP:
		if (cursor_u64(&body))
			note_target(&recording->targets, cursor_u64(&body));
		break;
	case RECORD_EVENT_UPDATE:
		read_event_update(recording, &body);
		break;
	default:
		break;
	}
	return body.failed ? error_new("a record of type %u is too short", type) : NULL;
}
