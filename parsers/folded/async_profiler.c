/*
 * async-profiler's `-o traces`: "--- 200 ns (66.67%), 20 samples", then numbered frames, innermost
 * first. The summary before the stacks and the table after them only repeat what those say.
 */
#include "dialects.h"

struct trace_block {
	VEC(uint32_t) names;
	bool is_open;
	weight samples, total;
};

static void trace_block_deinit(struct trace_block *block)
{
	vec_deinit(&block->names);
}

static bool parse_heading(struct slice text, weight *samples)
{
	return slice_starts_with(text, "--- ") &&
	       slice_starts_with(take_last_word(&text), "sample") &&
	       parse_weight(take_last_word(&text), samples) && slice_ends_with(text, "%),");
}

bool begins_async_profile(struct slice line)
{
	weight samples;
	return slice_is(slice_trim(line), "--- Execution profile ---") ||
	       parse_heading(slice_trim(line), &samples);
}

/* "[ 0] NAME" */
static bool parse_frame(struct slice text, struct slice *name)
{
	uint64_t depth;
	struct slice number = slice_split(&text, ']');
	*name = slice_trim(text);
	return slice_starts_with(number, "[") && name->length &&
	       parse_decimal(slice_trim(slice_from(number, 1)), &depth);
}

static struct error *finish_block(struct trace_block *block, struct profile *profile)
{
	struct path path = reversed_path(block->names.items, block->names.count);
	block->names.count = 0;
	block->is_open = false;
	if (!path.depth)
		return NULL;
	profile_add(profile, path, COLUMN_AFTER, block->samples);
	return add_to_total(&block->total, block->samples);
}

struct error *read_async_profile(struct source *source, struct profile *profile)
{
	SCOPED(trace_block) block = {0};
	for (struct slice line = slice_of(""); line.data;) {
		TRY(source_next_line(source, &line));
		struct slice text = slice_trim(line), name;
		if (block.is_open && parse_frame(text, &name)) {
			vec_push(&block.names, profile_name_of_text(profile, name));
		} else if (text.length || !line.data) {
			TRY(source_locate(source, finish_block(&block, profile)));
			block.is_open = parse_heading(text, &block.samples);
		}
	}
	if (profile_path_count(profile))
		return NULL;
	return error_new("%s: is an async-profiler report without stacks; write them with -o "
	                 "collapsed",
	                 input_name(source->input));
}
