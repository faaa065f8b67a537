#include "simpleperf.h"

#include "parsers/words.h"
#include "record.h"
#include "simpleperf_symbols.h"

enum { FEATURE_FILES = 128, FEATURE_META_INFO = 129, FEATURE_PROTOBUF_FILES = 132 };

enum {
	RECORD_KALLSYMS = 32769,
	RECORD_PART = 32772,
	RECORD_END_OF_PARTS = 32773,
	RECORD_EVENT_IDS = 32774,
	RECORD_FORMATS = 32777,
};

/* A line "NAME,TYPE,CONFIG" for each event. */
static void name_events(struct recording *recording, struct slice lines)
{
	for (size_t i = 0; lines.length && i < MAX_EVENTS; i++) {
		struct slice line = slice_split(&lines, '\n'), name = slice_split(&line, ',');
		uint64_t type, config;
		if (!name.length || !parse_decimal(slice_split(&line, ','), &type) ||
		    !parse_decimal(line, &config))
			continue;
		VEC_EACH (item, &recording->attrs.list) {
			struct attr *attr = *item;
			if (attr->type != type || attr->config != config || attr->name)
				continue;
			attr->name = arena_copy(&recording->info->strings, name);
			attr->marks_switch = slice_is(name, "sched:sched_switch");
		}
	}
}

static void read_meta_info(struct recording *recording, struct cursor *section)
{
	while (section->left) {
		struct slice key = cursor_string(section), value = cursor_string(section);
		if (slice_is(key, "event_type_info"))
			name_events(recording, value);
		else if (slice_is(key, "system_wide_collection"))
			recording->simpleperf.is_system_wide = slice_is(value, "true");
		else if (slice_is(key, "simpleperf_version"))
			recording->info->perf_version =
				arena_copy(&recording->info->strings, value);
	}
}

struct error *simpleperf_read_feature(struct recording *recording, uint64_t feature,
                                      struct cursor section)
{
	if (feature == FEATURE_META_INFO)
		read_meta_info(recording, &section);
	else if (feature == FEATURE_FILES || feature == FEATURE_PROTOBUF_FILES)
		simpleperf_read_files(recording->info, &section, feature == FEATURE_PROTOBUF_FILES);
	else
		return NULL;
	recording->simpleperf.left_sections = true;
	return section.failed ? error_new("header section %u is damaged", (unsigned)feature) : NULL;
}

/* Events that were opened later, as for a CPU that came online. */
static struct error *read_event_ids(struct attrs *attrs, struct cursor *body)
{
	for (uint64_t count = cursor_u64(body); count && !body->failed; count--) {
		uint64_t index = cursor_u64(body), id = cursor_u64(body);
		if (!body->failed && index < attrs->list.count)
			TRY(attrs_add_id(attrs, attrs->list.items[index], id));
	}
	return NULL;
}

static struct error *read_whole_record(struct recording *recording, uint32_t type,
                                       struct cursor body)
{
	if (type == RECORD_EVENT_IDS) {
		TRY(read_event_ids(&recording->attrs, &body));
	} else if (type == RECORD_FORMATS) {
		struct slice formats = cursor_bytes(&body, cursor_u32(&body));
		if (!body.failed)
			return formats_read(&recording->formats, formats);
	} else if (type == RECORD_KALLSYMS) {
		struct slice text = cursor_padded_string(&body, cursor_u32(&body));
		recording->info->embedded.kallsyms =
			(struct slice){arena_copy(&recording->info->strings, text), text.length};
	}
	return body.failed ? error_new("a record of type %u is too short", type) : NULL;
}

struct error *simpleperf_read_record(struct recording *recording, uint32_t type, struct cursor body)
{
	struct buffer *joined = &recording->simpleperf.joined;
	if (type == RECORD_PART) {
		if (joined->length + body.left > MAX_JOINED_RECORD)
			return error_new("a record is larger than %d MiB, which is the limit",
			                 MAX_JOINED_RECORD >> 20);
		buffer_append(joined, cursor_bytes(&body, body.left));
		return NULL;
	}
	if (type != RECORD_END_OF_PARTS)
		return read_whole_record(recording, type, body);

	SCOPED(buffer) bytes = *joined;
	*joined = (struct buffer){0};
	struct cursor whole = cursor_over(buffer_slice(&bytes), body.swapped);
	type = cursor_u32(&whole);
	cursor_skip(&whole, sizeof(uint32_t)); /* size */
	return read_whole_record(recording, type, whole);
}

static bool has_word(const struct capture_info *info, const char *word)
{
	VEC_EACH (given, &info->command_line)
		if (strcmp(*given, word) == 0)
			return true;
	return false;
}

void simpleperf_describe(struct recording *recording)
{
	struct capture_info *info = recording->info;
	if (!recording->simpleperf.left_sections &&
	    !(info->command_line.count &&
	      strstr(basename(info->command_line.items[0]), "simpleperf")))
		return;
	info->format = CAPTURE_SIMPLEPERF;
	info->recorder = "simpleperf";
	info->has_exact_callers = true;
	info->starts_delayed = false;
	info->listed_tids = NULL;

	bool has_meta_info = info->perf_version;
	bool is_system_wide =
		has_meta_info ? recording->simpleperf.is_system_wide : has_word(info, "-a");
	info->scope = !is_system_wide           ? SCOPE_TASKS
	              : has_word(info, "--cpu") ? SCOPE_SOME_CPUS
	                                        : SCOPE_SYSTEM;
	info->leaves_out_children &= !is_system_wide;
}
