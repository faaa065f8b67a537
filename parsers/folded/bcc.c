/* Read from bottom to top, each of bcc's blocks is the line that its -f option would print. */
#include "dialects.h"
#include "model/frame_name.h"

struct block {
	VEC(uint32_t) names; /* in the order of the lines */
	uint64_t first_line;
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
static struct slice frame_of(struct block *block, struct slice text)
{
	struct slice rest = text, role = slice_split(&rest, ' ');
	rest = slice_trim(rest);
	block->has_waker |= !block->names.count && slice_is(role, "waker:");
	if (slice_is(role, "--") || (slice_is(role, "-") && slice_is(rest, "-")))
		return slice_of(block->has_waker ? WAKER_SEPARATOR : KERNEL_SEPARATOR);
	if (rest.length && slice_is(role, "-"))
		return without_pid(rest, "(", ")");
	if (rest.length && (slice_is(role, "waker:") || slice_is(role, "target:")))
		return block->has_waker ? without_pid(rest, "", "") : rest;
	return function_of_frame_line(without_pid(text, "[", "]"));
}

static void finish_block(struct block *block, weight count, struct profile *profile)
{
	uint32_t *names = block->names.items;
	for (size_t low = 0, high = block->names.count - 1; low < high; low++, high--) {
		uint32_t name = names[low];
		names[low] = names[high];
		names[high] = name;
	}
	profile_add(profile, (struct path){names, block->names.count}, COLUMN_AFTER, count);
	block->names.count = 0;
	block->has_waker = false;
}

static void abandon_block(struct block *block, struct source *source, const struct profile *profile)
{
	if (block->names.count)
		skip_line(&source->skipped, block->first_line,
		          interner_key(&profile->names, block->names.items[0]),
		          "the stack that begins here has no count");
	block->names.count = 0;
	block->has_waker = false;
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
		bool is_count = parse_count_line(line, &count);
		if (is_count && block.names.count) {
			TRY(source_locate(source, add_to_total(&total, count)));
			finish_block(&block, count, profile);
		} else if (!is_count && text.length && is_indented(line)) {
			if (!block.names.count)
				block.first_line = source->line_number;
			uint32_t name = profile_name_of_text(profile, frame_of(&block, text));
			vec_push(&block.names, name);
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
