#include "phrases.h"

/* A site takes no further frame once it is this long, and a longer name loses its templates. */
enum { SITE_BYTES = 60, NAME_BYTES = 48 };

void append_name(struct buffer *line, const char *name)
{
	text_append_printable(line, slice_of(name));
}

void append_actor(struct buffer *line, struct actor actor)
{
	append_name(line, actor.comm);
	if (actor.tid > 0)
		buffer_printf(line, " (tid %d%s)", actor.tid,
		              actor.is_several ? " and others" : "");
}

void append_state(struct buffer *line, const struct activity *activity)
{
	static const char *const states[STATE_COUNT] = {
		[STATE_RUNNING] = "on CPU",      [STATE_WOKEN] = "woken but not yet running",
		[STATE_PREEMPTED] = "preempted", [STATE_BLOCKED] = "blocked",
		[STATE_UNSPLIT] = "off CPU",     [STATE_UNCERTAIN] = "perhaps off CPU",
	};
	buffer_puts(line, states[activity->state]);
	if (activity->reason && activity->state != STATE_WOKEN)
		buffer_printf(line, " (%s)", activity->reason);
}

/* "Map<K, V>::find" becomes "Map<...>::find". A Rust name that opens with < is left alone. */
static void append_without_templates(struct buffer *out, struct slice name)
{
	struct slice rest = name;
	size_t depth = 0, mark = out->length;
	for (; rest.length; rest = slice_from(rest, 1)) {
		char c = rest.data[0];
		if (c == '<' && depth++ == 0)
			buffer_puts(out, "<...");
		else if (c == '>' && depth)
			depth--;
		if (!depth)
			buffer_putc(out, c);
	}
	if (depth || name.data[0] == '<') {
		buffer_truncate(out, mark);
		buffer_append(out, name);
	}
}

void append_frame(struct buffer *line, const char *label)
{
	struct slice name = slice_of(label);
	const char *anonymous = "(anonymous namespace)::";
	if (slice_starts_with(name, anonymous))
		name = slice_from(name, strlen(anonymous));
	SCOPED(buffer) shortened = {0};
	if (name.length > NAME_BYTES) {
		append_without_templates(&shortened, name);
		name = buffer_slice(&shortened);
	}
	text_append_printable(line, name);
}

void append_site(struct buffer *line, struct call_site site)
{
	size_t start = line->length;
	for (uint32_t i = 0;
	     i < site.count && (i < 2 || site.is_as_asked || line->length - start < SITE_BYTES);
	     i++) {
		buffer_puts(line, i ? " ← " : " in ");
		append_frame(line, site.frames[i]);
		if (site.source && i == site.source_frame)
			buffer_printf(line, " (%s)", site.source);
	}
}

struct short_text format_plural(uint64_t count, const char *noun)
{
	return format_short("%s %s%s", format_count(count).text, noun, count == 1 ? "" : "s");
}

void append_duration(struct buffer *line, uint64_t ns)
{
	struct short_text duration = format_duration(ns);
	size_t width = MIN(text_width(slice_of(duration.text)), DURATION_WIDTH);
	buffer_printf(line, "%*s%s  ", (int)(DURATION_WIDTH - width), "", duration.text);
}

void append_share(struct buffer *line, uint64_t ns, uint64_t whole_ns)
{
	buffer_printf(line, "%7s ", format_share((double)ns, (double)whole_ns).text);
	append_duration(line, ns);
}
