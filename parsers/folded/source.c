#include "source.h"

#include <inttypes.h>
#include <stdio.h>

/* Runs are long, because the two reading threads wait for each other after every one. */
enum { SAMPLE_SIZE = 1 << 20, RUN_SIZE = MAX_FOLDED_LINE };

struct short_text excerpt_of(struct slice text)
{
	struct short_text excerpt;
	size_t length = MIN(text.length, sizeof excerpt.text - sizeof "...");
	snprintf(excerpt.text, sizeof excerpt.text, "%.*s%s", (int)length, text.data,
	         length < text.length ? "..." : "");
	return excerpt;
}

void skip_line(struct skipped_lines *skipped, uint64_t number, struct slice line, const char *cause)
{
	if (skipped->count < SKIPS_SHOWN)
		skipped->first[skipped->count] =
			(struct skipped_line){number, cause, excerpt_of(slice_trim(line))};
	skipped->count++;
}

void skipped_lines_append(struct skipped_lines *skipped, const struct skipped_lines *later,
                          uint64_t offset)
{
	for (uint64_t i = 0; i < later->count && skipped->count + i < SKIPS_SHOWN; i++) {
		skipped->first[skipped->count + i] = later->first[i];
		skipped->first[skipped->count + i].number += offset;
	}
	skipped->count += later->count;
}

void source_report_skipped(const struct source *source, struct findings *findings)
{
	const struct skipped_lines *skipped = &source->skipped;
	const char *name = input_name(source->input);
	for (uint64_t i = 0; i < MIN(skipped->count, SKIPS_SHOWN); i++)
		findings_add(findings, "bad-line", NULL, "%s: line %" PRIu64 ": skipped '%s': %s",
		             name, skipped->first[i].number, skipped->first[i].excerpt.text,
		             skipped->first[i].cause);
	if (skipped->count > SKIPS_SHOWN)
		findings_add(findings, "bad-line", NULL, "%s: skipped %s lines in all", name,
		             format_count(skipped->count).text);
}

struct error *source_init(struct source *source, struct input *input)
{
	struct slice sample;
	TRY(input_peek(input, SAMPLE_SIZE, &sample));
	sample.length = MIN(sample.length, SAMPLE_SIZE);
	bool has_only_returns = !memchr(sample.data, '\n', sample.length) &&
	                        memchr(sample.data, '\r', sample.length);
	*source = (struct source){
		.input = input, .sample = sample, .newline = has_only_returns ? '\r' : '\n'};
	return NULL;
}

struct error *source_next_lines(struct source *source, struct slice *lines)
{
	input_done_before(source->input, input_offset(source->input));
	TRY(input_peek(source->input, RUN_SIZE, lines));
	if (lines->length >= RUN_SIZE) {
		const char *last = memrchr(lines->data, source->newline, RUN_SIZE);
		if (!last) {
			source->line_number++;
			return source_locate(
				source, error_new("the line is longer than the limit of %d MiB",
			                          MAX_FOLDED_LINE >> 20));
		}
		*lines = slice_between(lines->data, last + 1);
	}
	input_consume(source->input, lines->length);
	return NULL;
}

struct error *source_next_line(struct source *source, struct slice *line)
{
	*line = (struct slice){0};
	if (!source->rest.length)
		TRY(source_next_lines(source, &source->rest));
	if (source->rest.length) {
		*line = take_line(&source->rest, source->newline);
		source->line_number++;
	}
	return NULL;
}

struct error *source_locate(const struct source *source, struct error *error)
{
	return error_prefix(error, "%s: line %" PRIu64, input_name(source->input),
	                    source->line_number);
}

struct error *add_to_total(weight *total, weight amount)
{
	*total += amount;
	if (*total <= WEIGHT_MAX)
		return NULL;
	return error_new("the %s overflows 64 bits; the limit is %" PRIu64,
	                 amount > WEIGHT_MAX ? "count" : "total", UINT64_MAX);
}
