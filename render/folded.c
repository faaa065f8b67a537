#include "render/folded.h"

#include <unistd.h>

#include "line_order.h"

enum { FLUSH_SIZE = 256 << 10, PREFETCH_DISTANCE = 8 };

static weight rounded(weight value, enum folded_precision precision)
{
	if (precision == FOLDED_EXACT)
		return value;
	return weight_round(value, precision == FOLDED_WHOLE ? WEIGHT_ONE : WEIGHT_ONE / 1000);
}

static void append_count(struct buffer *out, weight value, enum folded_precision precision)
{
	struct short_text number = format_weight(value);
	buffer_putc(out, ' ');
	buffer_puts(out, number.text);
	if (precision == FOLDED_THOUSANDTHS) {
		const char *padding = ".000";
		buffer_puts(out, padding + strlen(strchrnul(number.text, '.')));
	}
}

/* False if the line would hold only zeros. */
static bool spell_counts(struct buffer *out, const struct profile *profile, uint32_t id,
                         enum folded_precision precision)
{
	bool has_weight = false;
	buffer_truncate(out, 0);
	int first = profile_first_column(profile);
	for (int column = first; column < COLUMN_COUNT; column++) {
		weight value = rounded(profile->weights.items[id].of[column], precision);
		append_count(out, value, precision);
		has_weight |= value > 0;
	}
	return has_weight;
}

/* Sorted neighbours share most of their frames, so each line is made from the one before. */
struct line_text {
	struct folded_line line;
	VEC(size_t) ends; /* of each frame and its semicolon in `frames` */
	VEC(char) frames;
};

static void line_text_deinit(struct line_text *text)
{
	vec_deinit(&text->ends);
	vec_deinit(&text->frames);
}

static struct slice spell_frames(struct line_text *text, struct folded_line line,
                                 const struct interner *names)
{
	uint32_t level = 0, limit = MIN(line.depth, text->line.depth);
	while (level < limit && line.names[level] == text->line.names[level])
		level++;

	size_t length = level ? text->ends.items[level - 1] : 0;
	vec_reserve(&text->ends, line.depth);
	for (; level < line.depth; level++) {
		struct slice name = interner_key(names, line.names[level]);
		vec_reserve(&text->frames, length + name.length + 1);
		memcpy(text->frames.items + length, name.data, name.length);
		length += name.length;
		text->frames.items[length++] = ';';
		text->ends.items[level] = length;
	}
	text->line = line;
	return (struct slice){text->frames.items, length - 1};
}

static void write_lines(FILE *out, const struct folded_line *lines, size_t count,
                        const struct interner *names)
{
	SCOPED(line_text) text = {0};
	SCOPED(buffer) block = {0};
	bool is_terminal = isatty(fileno(out));
	for (size_t i = 0; i < count; i++) {
		const struct folded_line *soon = &lines[MIN(i + PREFETCH_DISTANCE, count - 1)];
		__builtin_prefetch(soon->names);
		__builtin_prefetch(soon->names + soon->depth / 2);
		__builtin_prefetch(soon->names + soon->depth - 1);
		__builtin_prefetch(soon->counts);

		struct slice frames = spell_frames(&text, lines[i], names);
		/* Unindented, a lone frame such as "# x" would read as a comment. */
		if (lines[i].depth == 1 && slice_starts_with(frames, "#"))
			buffer_putc(&block, ' ');
		if (is_terminal)
			text_append_printable(&block, frames);
		else
			buffer_append(&block, frames);
		buffer_puts(&block, lines[i].counts);
		buffer_putc(&block, '\n');
		if (block.length >= FLUSH_SIZE || i + 1 == count) {
			if (fwrite(block.data, 1, block.length, out) != block.length)
				return;
			buffer_truncate(&block, 0);
		}
	}
}

void folded_write(FILE *out, const struct profile *profile, enum folded_precision precision)
{
	SCOPED(arena) arena = {0};
	SCOPED(buffer) counts = {0};
	AUTO_VEC VEC(struct folded_line) lines = {0};
	vec_reserve(&lines, profile_path_count(profile));
	for (uint32_t id = 0; id < profile_path_count(profile); id++) {
		struct path path = profile_path(profile, id);
		if (path.depth && spell_counts(&counts, profile, id, precision))
			vec_push(&lines,
			         (struct folded_line){
					 .names = path.names,
					 .depth = path.depth,
					 .counts = arena_copy(&arena, buffer_slice(&counts)),
				 });
	}
	sort_folded_lines(lines.items, lines.count, &profile->names);
	write_lines(out, lines.items, lines.count, &profile->names);
}
