/* Read from bottom to top, each of bcc's blocks is the line that its -f option would print. */
#include "dialects.h"
#include "model/frame_name.h"

struct block {
	VEC(uint32_t) names; /* in the order of the lines */
	uint64_t first_line;
	size_t first_indent;
	bool has_key;   /* its first line is no frame, and stays first */
	bool has_waker; /* it began with one, as those of offwaketime do */
};

static void block_deinit(struct block *block)
{
	vec_deinit(&block->names);
}

static bool parse_count_line(struct slice line, weight *count)
{
	return is_indented(line) && parse_weight(slice_trim(line), count);
}

bool ends_bcc_stack(struct slice previous_line, struct slice line)
{
	weight count;
	return parse_count_line(line, &count) && is_indented(previous_line) &&
	       !memchr(previous_line.data, ';', previous_line.length) &&
	       slice_trim(previous_line).length;
}

/* Takes off a last word that is a number between `open` and `close`, unless it is the only word. */
static struct slice without_pid(struct slice text, const char *open, const char *close)
{
	struct slice comm = text, word = take_last_word(&comm);
	if (!comm.length || !slice_starts_with(word, open) || !slice_ends_with(word, close))
		return text;
	uint64_t pid;
	word.length -= strlen(close);
	return parse_decimal(slice_from(word, strlen(open)), &pid) ? comm : text;
}

/* Threads read "-  comm (pid)", "waker:  comm pid", "target:  comm pid" or "comm [pid]". */
static uint32_t name_of_line(struct block *block, struct slice text, struct profile *profile)
{
	struct slice rest = text, role = slice_split(&rest, ' ');
	rest = slice_trim(rest);
	block->has_waker |= !block->names.count && slice_is(role, "waker:");
	if (slice_is(role, "--") || (slice_is(role, "-") && slice_is(rest, "-")))
		return profile_name(
			profile, slice_of(block->has_waker ? WAKER_SEPARATOR : KERNEL_SEPARATOR));
	if (rest.length && slice_is(role, "-"))
		return profile_name_of_text(profile, without_pid(rest, "(", ")"));
	if (rest.length && (slice_is(role, "waker:") || slice_is(role, "target:")))
		return profile_name_of_text(profile,
		                            block->has_waker ? without_pid(rest, "", "") : rest);
	return name_of_frame_line(profile, without_pid(text, "[", "]"));
}

/* DTrace prints a key such as execname before the stack, and indents it less. */
static void add_line(struct block *block, struct slice line, struct profile *profile)
{
	struct slice text = slice_trim(line);
	size_t indent = text.data - line.data;
	if (!block->names.count)
		block->first_indent = indent;
	block->has_key |= block->names.count == 1 && indent > block->first_indent &&
	                  memchr(text.data, '`', text.length);
	uint32_t name = name_of_line(block, text, profile);
	vec_push(&block->names, name);
}

static void finish_block(struct block *block, weight count, struct profile *profile)
{
	reversed_path(block->names.items + block->has_key, block->names.count - block->has_key);
	profile_add(profile, (struct path){block->names.items, block->names.count}, COLUMN_AFTER,
	            count);
	block->names.count = 0;
	block->has_waker = block->has_key = false;
}

/* "  0  64091  :tick-60s", under the heading "CPU ID FUNCTION:NAME". */
static bool is_dtrace_probe_line(struct slice text)
{
	struct slice probe = take_last_word(&text);
	uint64_t id, cpu;
	return memchr(probe.data, ':', probe.length) && parse_decimal(take_last_word(&text), &id) &&
	       parse_decimal(text, &cpu);
}

static void abandon_block(struct block *block, struct source *source, const struct profile *profile)
{
	if (block->names.count)
		skip_line(&source->skipped, block->first_line,
		          interner_key(&profile->names, block->names.items[0]),
		          "the stack that begins here has no count");
	block->names.count = 0;
	block->has_waker = block->has_key = false;
}

struct error *read_bcc(struct source *source, struct profile *profile)
{
	SCOPED(block) block = {0};
	weight total = 0, count;
	for (;;) {
		struct slice line;
		TRY(source_next_line(source, &line));
		if (!line.data)
			break;

		struct slice text = slice_trim(line);
		if (is_dtrace_probe_line(text) || slice_ends_with(text, " FUNCTION:NAME"))
			continue;
		bool is_count = parse_count_line(line, &count);
		if (is_count && block.names.count) {
			TRY(source_locate(source, add_to_total(&total, count)));
			finish_block(&block, count, profile);
		} else if (!is_count && text.length && is_indented(line)) {
			if (!block.names.count)
				block.first_line = source->line_number;
			add_line(&block, line, profile);
		} else {
			abandon_block(&block, source, profile);
			if (!is_tracer_chatter(text, profile))
				skip_line(&source->skipped, source->line_number, line,
				          "it is no part of a stack");
		}
	}
	abandon_block(&block, source, profile);
	return NULL;
}
