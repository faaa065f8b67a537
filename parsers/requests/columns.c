#include "columns.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/text.h"
#include "base/weight.h"

const struct log_layout usual_layout = {
	.of = {{.place = 0}, {.place = 1}, {.place = 2}, {.place = -1}, {.place = 3}},
	.vague_time = {.place = -1}};

/* With a space around each. Of two columns with one meaning, the name that stands first here wins.
 */
static const char *const aliases[LOG_COLUMN_COUNT] = {
	[LOG_ID] = " tid threadid lwp thread pid processid process worker ",
	[LOG_START] = " start starttime started startedat starttimestamp begin begintime from "
		      "starttimeunixnano ",
	[LOG_END] =
		" end endtime ended endedat endtimestamp finish finished finishedat stop to msec "
		"endtimeunixnano ",
	[LOG_DURATION] = " duration requesttime latency elapsed took dur responsetime "
			 "requestduration elapsedtime timetaken reqtime ",
	[LOG_LABEL] = " label name operation op route endpoint uri requesturi path requestpath url "
		      "requesturl request ",
};
static const char process_names[] = " pid processid process worker ",
		  vague_names[] = " time timestamp ts timeiso8601 datetime ";

static bool is_part_of_word(char c)
{
	return isalnum((unsigned char)c) || !isascii(c);
}

/* As before the M of "durationMs". */
static bool is_hump(struct slice name, size_t at)
{
	return at < name.length && isupper((unsigned char)name.data[at]) &&
	       islower((unsigned char)name.data[at - 1]);
}

/* Appends " starttime " for "Start Time (ms)", and returns the unit that it names, or 0. */
static uint64_t normalize(struct slice name, struct buffer *out)
{
	while (name.length && !is_part_of_word(name.data[name.length - 1]))
		name.length--;
	size_t last_word = name.length;
	while (last_word && is_part_of_word(name.data[last_word - 1]) && !is_hump(name, last_word))
		last_word--;
	SCOPED(buffer) unit = {0};
	for (size_t i = last_word; i < name.length; i++)
		buffer_putc(&unit, (char)tolower((unsigned char)name.data[i]));
	/* nginx's $msec is a name, and is in seconds. */
	bool has_name = last_word > 1;
	uint64_t ns = has_name ? unit_ns(buffer_string(&unit)) : 0;

	buffer_putc(out, ' ');
	for (size_t i = 0; i < (ns ? last_word : name.length); i++)
		if (is_part_of_word(name.data[i]))
			buffer_putc(out, (char)tolower((unsigned char)name.data[i]));
	buffer_putc(out, ' ');
	return ns;
}

struct log_layout layout_of_header(struct fields names)
{
	struct log_layout layout = {.of[0 ... LOG_COLUMN_COUNT - 1].place = -1,
	                            .vague_time = {.place = -1},
	                            .field_count = names.count};
	const char *best[LOG_COLUMN_COUNT] = {0};
	for (size_t place = 0; place < names.count; place++) {
		SCOPED(buffer) name = {0};
		struct column_place at = {(int)place, normalize(names.items[place], &name), false};
		at.is_process = strstr(process_names, name.data);
		if (strstr(vague_names, name.data))
			layout.vague_time = at;
		for (int column = 0; column < LOG_COLUMN_COUNT; column++) {
			const char *alias = strstr(aliases[column], name.data);
			if (!alias || (best[column] && best[column] <= alias))
				continue;
			layout.known_names += !best[column];
			best[column] = alias;
			layout.of[column] = at;
		}
	}
	/* Beside a start or an end, and no duration, it can only be the other. */
	if (!best[LOG_DURATION] && !best[LOG_START] != !best[LOG_END])
		layout.of[best[LOG_START] ? LOG_END : LOG_START] = layout.vague_time;
	return layout;
}

struct error *layout_rename(struct log_layout *layout, struct fields names, const char *renames)
{
	for (struct slice rest = slice_of(renames ?: ""); rest.length;) {
		struct slice field = slice_split(&rest, ','), role = slice_split(&field, '=');
		struct log_layout meaning = layout_of_header((struct fields){&role, 1});
		int column = 0, place = field.length ? (int)names.count - 1 : -1;
		while (column < LOG_COLUMN_COUNT && !layout_has(&meaning, column))
			column++;
		if (column == LOG_COLUMN_COUNT)
			return error_new("'%.*s' is not tid, pid, start, end, duration or label",
			                 SLICE_ARGS(role));
		while (place >= 0 && !slice_equals(names.items[place], field))
			place--;
		/* Whatever the field was taken for, it is that no longer. */
		for (int other = 0; other < LOG_COLUMN_COUNT; other++)
			if (layout->of[other].place == place)
				layout->of[other] = (struct column_place){.place = -1};
		if (layout->vague_time.place == place)
			layout->vague_time.place = -1;
		layout->of[column] = meaning.of[column];
		layout->of[column].place = place;
	}
	return NULL;
}

bool layout_has_times(const struct log_layout *layout)
{
	return layout_has(layout, LOG_START) + layout_has(layout, LOG_END) +
	               layout_has(layout, LOG_DURATION) >=
	       2;
}

struct error *layout_check(const struct log_layout *layout)
{
	if (layout_has_times(layout))
		return NULL;
	return error_new(layout->vague_time.place >= 0
	                         ? "the time may be a request's start or its end"
	                         : "two columns must be called start, end or duration");
}
