#include <inttypes.h>

#include "base/parallel.h"
#include "dialects.h"
#include "frame_reader.h"

/* Below this, a second thread costs more than it saves. */
enum { SMALLEST_SHARED_RUN = 1 << 20 };

/* So many stacks in a row whose last frame ends in a number suggest a damaged differential. */
enum { UNLIKELY_BY_CHANCE = 20 };

/*
 * A thread's name may begin with the sign too. Its line ends in a count, and has either frames
 * after a short root or, as we write a lone frame, a blank before the sign.
 */
static bool is_comment(struct slice line, struct slice text)
{
	enum { LONGEST_ROOT = 32 }; /* a name, a pid and a tid */
	weight count;
	if (!slice_starts_with(text, "#"))
		return false;
	if (!parse_weight(take_last_word(&text), &count))
		return true;
	struct slice root = slice_split(&text, ';');
	if (!text.length)
		return root.data != line.data + 1 || line.data[0] != ' ' ||
		       root.length > LONGEST_ROOT;
	return root.length > 1 && is_blank(root.data[1]) &&
	       (root.length > LONGEST_ROOT || is_blank(text.data[0]));
}

static bool holds_nothing(struct slice line)
{
	struct slice text = slice_trim(line);
	return !text.length || is_comment(line, text);
}

static bool take_count(struct slice *text, weight *count)
{
	return parse_weight(take_last_word(text), count);
}

bool is_plain_stack(struct slice line)
{
	struct slice text = slice_trim(line);
	weight count;
	return !is_indented(line) && !holds_nothing(line) && take_count(&text, &count) &&
	       memchr(text.data, ';', text.length);
}

/* The lines before the first stack that has just one count. */
struct opening {
	uint64_t lines, stacks;
	bool ends_early; /* there is such a stack */
};

static void extend_opening(struct opening *opening, struct slice lines, char newline)
{
	for (; lines.length; opening->lines++) {
		struct slice line = take_line(&lines, newline), text = slice_trim(line);
		weight count;
		if (holds_nothing(line) || !take_count(&text, &count) || !text.length)
			continue;
		opening->ends_early = !take_count(&text, &count) || !text.length;
		if (opening->ends_early)
			return;
		opening->stacks++;
	}
}

/* Leaves the input unread. A stream is spooled only if its first lines do not decide. */
static struct error *find_opening(struct source *source, struct opening *opening)
{
	struct slice lines;
	TRY(input_peek(source->input, source->sample.length + 1, &lines));
	bool has_more = lines.length > source->sample.length;
	if (has_more) {
		const char *last = memrchr(lines.data, source->newline, source->sample.length);
		lines.length = last ? last - lines.data : 0;
	}
	extend_opening(opening, lines, source->newline);
	if (!has_more || opening->ends_early)
		return NULL;

	*opening = (struct opening){0};
	TRY(input_map(source->input, &lines));
	while (lines.length && !opening->ends_early) {
		source->line_number = opening->lines;
		TRY(source_next_lines(source, &lines));
		extend_opening(opening, lines, source->newline);
	}
	source->line_number = 0;
	input_rewind(source->input);
	return NULL;
}

/* A frame may end in a number, so it takes every line to show that there are two columns. */
static struct error *count_columns(struct source *source, struct findings *findings,
                                   unsigned *columns)
{
	struct opening opening = {0};
	TRY(find_opening(source, &opening));
	*columns = opening.stacks && !opening.ends_early ? 2 : 1;
	if (opening.ends_early && opening.stacks >= UNLIKELY_BY_CHANCE)
		findings_add(findings, "mixed-columns", "say which is meant with --columns",
		             "%s: line %" PRIu64 ": has one count after %s stacks with two, so all "
		             "were read as having one",
		             input_name(source->input), opening.lines + 1,
		             format_count(opening.stacks).text);
	return NULL;
}

/* One thread's share of the reading. */
struct UNSHARED worker {
	struct path_batch batch;
	struct frame_reader frames;
	char newline;
	struct slice lines; /* the current task, to which the fields below refer */
	struct profile_weights total;
	uint64_t line_count;
	struct skipped_lines skipped;
	struct error *error; /* about the last line counted */
};

static void worker_deinit(struct worker *worker)
{
	path_batch_deinit(&worker->batch);
	frame_reader_deinit(&worker->frames);
	error_destroy(worker->error);
}

static bool is_made_of(struct slice word, const char *characters)
{
	for (size_t i = 0; i < word.length; i++)
		if (!word.data[i] || !strchr(characters, word.data[i]))
			return false;
	return true;
}

/* 1,500 is either of two numbers, and skipping only the large counts would be as wrong. */
static bool is_local_number(struct slice word)
{
	return word.length > 2 && is_made_of(word, "0123456789,.'_") &&
	       is_made_of((struct slice){word.data, 1}, "0123456789") &&
	       is_made_of(slice_from(word, word.length - 1), "0123456789");
}

static struct error *refuse_count(struct worker *worker, struct slice line, struct slice word)
{
	if (is_local_number(word))
		return error_new("the count '%s' has a decimal comma or a thousands separator; "
		                 "write counts as in 1500 or 1.5",
		                 excerpt_of(word).text);
	weight magnitude;
	const char *cause = worker->batch.profile->is_differential ? "it does not end in two counts"
	                                                           : "it does not end in a count";
	if (slice_starts_with(word, "-") && parse_weight(slice_from(word, 1), &magnitude))
		cause = "its count is negative";
	skip_line(&worker->skipped, worker->line_count, line, cause);
	return NULL;
}

static struct error *read_line(struct worker *worker, struct slice line)
{
	struct slice text = slice_trim(line);
	if (holds_nothing(line))
		return NULL;

	struct profile_weights weights = {0};
	int first = profile_first_column(worker->batch.profile);
	for (int column = COLUMN_AFTER; column >= first; column--) {
		struct slice word = take_last_word(&text);
		if (!parse_weight(word, &weights.of[column]))
			return refuse_count(worker, line, word);
	}
	if (!text.length && !is_indented(line)) {
		skip_line(&worker->skipped, worker->line_count, line, "it has no stack");
		return NULL;
	}
	for (int column = first; column < COLUMN_COUNT; column++)
		TRY(add_to_total(&worker->total.of[column], weights.of[column]));

	/* Some profilers write the samples that had no frames as a blank and a count. */
	frame_reader_push(&worker->frames, text.length ? text : slice_of("[unknown]"),
	                  &worker->batch);
	path_batch_end_stack(&worker->batch, weights);
	return NULL;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	while (worker->lines.length && !worker->error) {
		worker->line_count++;
		worker->error = read_line(worker, take_line(&worker->lines, worker->newline));
	}
	path_batch_flush(&worker->batch);
	return NULL;
}

/* Takes over the outcome of a worker's task. */
static struct error *collect(struct source *source, struct worker *worker,
                             struct profile_weights *total)
{
	skipped_lines_append(&source->skipped, &worker->skipped, source->line_number);
	source->line_number += worker->line_count;
	TRY(source_locate(source, MOVE(worker->error)));
	for (int column = 0; column < COLUMN_COUNT; column++)
		TRY(source_locate(source,
		                  add_to_total(&total->of[column], worker->total.of[column])));
	worker->total = (struct profile_weights){0};
	worker->line_count = worker->skipped.count = 0;
	return NULL;
}

/* Gives `second` the later half of `first`'s lines, and runs both. */
static void work_together(struct worker *first, struct worker *second)
{
	second->lines = slice_from(first->lines, first->lines.length / 2);
	slice_split(&second->lines, first->newline);
	first->lines.length -= second->lines.length;
	run_in_parallel(work, (void *[]){first, second}, 2);
}

struct error *read_plain(struct source *source, unsigned columns, struct profile *profile,
                         struct findings *findings)
{
	if (!columns)
		TRY(count_columns(source, findings, &columns));
	profile->is_differential = columns == 2;

	SCOPED(profile) aside = {.is_differential = profile->is_differential};
	SCOPED(worker) first = {.batch.profile = profile, .newline = source->newline};
	SCOPED(worker) second = {.batch.profile = &aside, .newline = source->newline};
	struct profile_weights total = {0};
	for (;;) {
		TRY(source_next_lines(source, &first.lines));
		if (!first.lines.length)
			break;
		if (first.lines.length < SMALLEST_SHARED_RUN || profile->keeps_order)
			work(&first);
		else
			work_together(&first, &second);
		TRY(collect(source, &first, &total));
		TRY(collect(source, &second, &total));
	}
	profile_absorb(profile, &aside);
	return NULL;
}
