#include "columns.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/text.h"
#include "base/weight.h"

const struct log_layout usual_layout = {.places = {0, 1, 2, -1, 3},
                                        .unit_ns = {0, NS_PER_S, NS_PER_S, NS_PER_S}};

/* With a space around each. Of two columns with one meaning, the name that stands first here wins.
 */
static const char *const aliases[LOG_COLUMN_COUNT] = {
	[LOG_ID] = " tid threadid lwp thread pid processid process worker ",
	[LOG_START] = " start starttime started startedat begin begintime from ",
	[LOG_END] = " end endtime ended endedat finish finished finishedat stop to msec ",
	[LOG_DURATION] = " duration requesttime latency elapsed took dur responsetime ",
	[LOG_LABEL] = " label name operation op route endpoint uri requesturi path url request ",
};
static const char process_names[] = " pid processid process worker ",
		  vague_names[] = " time timestamp ts ";

static bool is_part_of_word(char c)
{
	return isalnum((unsigned char)c) || !isascii(c);
}

/* Appends " starttime " for "Start Time (ms)", and returns the unit that it names, or 0. */
static uint64_t normalize(struct slice name, struct buffer *out)
{
	while (name.length && !is_part_of_word(name.data[name.length - 1]))
		name.length--;
	size_t last_word = name.length;
	while (last_word && is_part_of_word(name.data[last_word - 1]))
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
	struct log_layout layout = {.places = {-1, -1, -1, -1, -1}, .field_count = names.count};
	const char *best[LOG_COLUMN_COUNT] = {0};
	int vague_place = -1;
	uint64_t vague_unit = 0;
	for (size_t place = 0; place < names.count; place++) {
		SCOPED(buffer) name = {0};
		uint64_t unit = normalize(names.items[place], &name) ?: NS_PER_S;
		if (strstr(vague_names, name.data)) {
			vague_place = (int)place;
			vague_unit = unit;
		}
		for (int column = 0; column < LOG_COLUMN_COUNT; column++) {
			const char *alias = strstr(aliases[column], name.data);
			if (!alias || (best[column] && best[column] <= alias))
				continue;
			layout.known_names += !best[column];
			best[column] = alias;
			layout.places[column] = (int)place;
			layout.unit_ns[column] = unit;
			if (column == LOG_ID)
				layout.has_pids = strstr(process_names, name.data);
		}
	}
	layout.has_vague_time = vague_place >= 0;
	/* Beside a start or an end, and no duration, it can only be the other. */
	if (layout.has_vague_time && !best[LOG_DURATION] && !best[LOG_START] != !best[LOG_END]) {
		layout.places[best[LOG_START] ? LOG_END : LOG_START] = vague_place;
		layout.unit_ns[best[LOG_START] ? LOG_END : LOG_START] = vague_unit;
	}
	return layout;
}

struct error *layout_check(const struct log_layout *layout)
{
	const int *places = layout->places;
	if (places[LOG_ID] < 0)
		return error_new("no column is called tid or pid");
	if ((places[LOG_START] >= 0) + (places[LOG_END] >= 0) + (places[LOG_DURATION] >= 0) >= 2)
		return NULL;
	return error_new(layout->has_vague_time
	                         ? "the time may be a request's start or its end"
	                         : "two columns must be called start, end or duration");
}
