/*
 * An entry becomes one stack: its plain keys in order, then its user stack, then its kernel stack.
 * While reading, each stack has its map's name as an extra root.
 */
#include <ctype.h>

#include "dialects.h"
#include "frames/kernel_paths.h"
#include "model/frame_name.h"

enum map_content { NO_MAP, MAP_OF_KEYS, MAP_OF_STACKS };

/* A run of `frames`. */
struct key_stack {
	size_t start, end;
};

struct reader {
	struct source *source;
	struct profile entries;
	VEC(enum map_content) maps; /* by name id */
	enum map_content wanted;

	VEC(uint32_t) names;  /* of the open entry: its map and plain keys; empty between entries */
	VEC(uint32_t) frames; /* innermost first */
	VEC(struct key_stack) stacks;
	bool is_in_stack;
	uint64_t first_line;
};

static void reader_deinit(struct reader *reader)
{
	profile_deinit(&reader->entries);
	vec_deinit(&reader->maps);
	vec_deinit(&reader->names);
	vec_deinit(&reader->frames);
	vec_deinit(&reader->stacks);
}

/* "@name" if a bracket follows it, else empty. */
static struct slice map_of(struct slice text)
{
	size_t length = slice_starts_with(text, "@");
	while (length && length < text.length &&
	       (isalnum((unsigned char)text.data[length]) || text.data[length] == '_'))
		length++;
	return (struct slice){text.data,
	                      length < text.length && text.data[length] == '[' ? length : 0};
}

/* Removes "]: COUNT". */
static bool take_ending(struct slice *text, weight *count)
{
	struct slice keys = *text;
	if (!parse_weight(take_last_word(&keys), count) || !slice_ends_with(keys, "]:"))
		return false;
	*text = (struct slice){keys.data, keys.length - strlen("]:")};
	return true;
}

bool begins_bpftrace_entry(struct slice line)
{
	struct slice text = slice_trim(line);
	weight count;
	return map_of(text).length && (slice_ends_with(text, "[") || slice_ends_with(text, ",") ||
	                               take_ending(&text, &count));
}

static void add_plain_keys(struct reader *reader, struct slice text)
{
	while (text.length) {
		struct slice key = slice_trim(slice_split(&text, ','));
		if (key.length)
			vec_push(&reader->names, profile_name_of_text(&reader->entries, key));
	}
}

static void add_frame(struct reader *reader, struct slice line)
{
	if (!reader->is_in_stack)
		vec_push(&reader->stacks, (struct key_stack){.start = reader->frames.count});
	reader->is_in_stack = true;
	vec_push(&reader->frames, name_of_frame_line(&reader->entries, line));
	reader->stacks.items[reader->stacks.count - 1].end = reader->frames.count;
}

static bool is_kernel_stack(const struct reader *reader, struct key_stack stack)
{
	uint32_t root = reader->frames.items[stack.end - 1];
	return name_marks(interner_key(&reader->entries.names, root)) & MARK_ENTRY;
}

static void clear_entry(struct reader *reader)
{
	reader->names.count = reader->frames.count = reader->stacks.count = 0;
}

static void finish_entry(struct reader *reader, weight count)
{
	/* Scripts mostly write [kstack, ustack], so the last key is outermost unless it is known
	 * to be the kernel's. */
	size_t stack_count = reader->stacks.count;
	bool is_in_order =
		stack_count && is_kernel_stack(reader, reader->stacks.items[stack_count - 1]);
	for (size_t i = 0; i < stack_count; i++) {
		struct key_stack stack =
			reader->stacks.items[is_in_order ? i : stack_count - 1 - i];
		while (stack.end > stack.start)
			vec_push(&reader->names, reader->frames.items[--stack.end]);
	}
	if (reader->names.count == 1)
		vec_push(&reader->names, profile_name(&reader->entries, slice_of("[unknown]")));

	enum map_content *content = vec_slot(&reader->maps, reader->names.items[0]);
	*content = MAX(*content, stack_count ? MAP_OF_STACKS : MAP_OF_KEYS);
	profile_add(&reader->entries, (struct path){reader->names.items, reader->names.count},
	            COLUMN_AFTER, count);
	clear_entry(reader);
}

static void abandon_entry(struct reader *reader)
{
	if (reader->names.count)
		skip_line(&reader->source->skipped, reader->first_line,
		          interner_key(&reader->entries.names, reader->names.items[0]),
		          "the entry that begins here has no count");
	clear_entry(reader);
}

static void read_keys(struct reader *reader, struct slice text)
{
	weight count;
	bool is_last = take_ending(&text, &count);
	reader->is_in_stack = false;
	add_plain_keys(reader, text);
	if (is_last)
		finish_entry(reader, count);
}

static void read_line(struct reader *reader, struct slice line)
{
	struct slice text = slice_trim(line), map = map_of(text);
	bool is_open = reader->names.count > 0;
	if (map.length) {
		abandon_entry(reader);
		reader->first_line = reader->source->line_number;
		vec_push(&reader->names, profile_name(&reader->entries, map));
		read_keys(reader, slice_from(text, map.length + 1));
	} else if (is_open && (slice_starts_with(text, ",") || slice_starts_with(text, "]"))) {
		read_keys(reader, text);
	} else if (is_open && text.length) {
		add_frame(reader, line);
	} else if (!is_tracer_chatter(text, &reader->entries)) {
		skip_line(&reader->source->skipped, reader->source->line_number, line,
		          "it is no part of a stack");
	}
}

/* bpftrace prints every map at exit, the script's own bookkeeping included. Returns how many stay.
 */
static size_t choose_maps(struct reader *reader, struct findings *findings)
{
	size_t with_stacks = 0, without = 0;
	VEC_EACH (content, &reader->maps) {
		with_stacks += *content == MAP_OF_STACKS;
		without += *content == MAP_OF_KEYS;
	}
	reader->wanted = with_stacks ? MAP_OF_STACKS : MAP_OF_KEYS;

	const char *file = input_name(reader->source->input);
	size_t kept = with_stacks ?: without;
	if (with_stacks && without)
		findings_add(findings, "other-maps", "clear() them in the script's END probe",
		             "%s: skipped the maps that hold no stacks (%zu)", file, without);
	if (kept > 1)
		findings_add(findings, "several-maps",
		             "pick one with fold-filter --focus '^@NAME$'",
		             "%s: holds %zu maps, whose units may differ; each is a root frame",
		             file, kept);
	return kept;
}

static struct error *copy_entries(struct reader *reader, bool names_maps, struct profile *profile)
{
	const struct profile *entries = &reader->entries;
	weight total = 0;
	for (uint32_t id = 0; id < profile_path_count(entries); id++) {
		struct path path = profile_path(entries, id);
		if (*vec_slot(&reader->maps, path.names[0]) != reader->wanted)
			continue;
		reader->names.count = 0;
		for (uint32_t level = !names_maps; level < path.depth; level++) {
			struct slice name = interner_key(&entries->names, path.names[level]);
			vec_push(&reader->names, profile_name(profile, name));
		}
		weight count = entries->weights.items[id].of[COLUMN_AFTER];
		TRY(add_to_total(&total, count));
		profile_add(profile, (struct path){reader->names.items, reader->names.count},
		            COLUMN_AFTER, count);
	}
	return NULL;
}

struct error *read_bpftrace(struct source *source, struct profile *profile,
                            struct findings *findings)
{
	SCOPED(reader) reader = {.source = source};
	for (;;) {
		struct slice line;
		TRY(source_next_line(source, &line));
		if (!line.data)
			break;
		read_line(&reader, line);
	}
	abandon_entry(&reader);
	bool names_maps = choose_maps(&reader, findings) > 1;
	return error_prefix(copy_entries(&reader, names_maps, profile), "%s",
	                    input_name(source->input));
}
