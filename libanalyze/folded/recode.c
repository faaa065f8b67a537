#include "folded/recode.h"

#include <iconv.h>

enum { MOST_BYTES_A_CHARACTER = 4 };

/* Appends nothing if it fails. */
static bool convert(struct buffer *out, struct slice text, const char *encoding)
{
	iconv_t converter = iconv_open("UTF-8", encoding);
	if ((intptr_t)converter == -1)
		return false;
	size_t room = MOST_BYTES_A_CHARACTER * text.length;
	AUTO_FREE char *converted = NEW_ARRAY(char, room + 1);
	char *from = (char *)text.data, *to = converted;
	bool is_done = iconv(converter, &from, &text.length, &to, &room) != (size_t)-1;
	iconv_close(converter);
	if (is_done)
		buffer_append(out, slice_between(converted, to));
	return is_done;
}

bool encoding_extends_ascii(const char *encoding)
{
	SCOPED(buffer) ascii = {0};
	for (int c = ' '; c <= '~'; c++)
		buffer_putc(&ascii, (char)c);
	SCOPED(buffer) converted = {0};
	return convert(&converted, buffer_slice(&ascii), encoding) &&
	       slice_equals(buffer_slice(&converted), buffer_slice(&ascii));
}

void append_recoded(struct buffer *out, struct slice text, const char *encoding)
{
	if (!convert(out, text, "UTF-8") && !convert(out, text, encoding))
		buffer_append(out, text);
}

void profile_recode(struct profile *profile, const char *encoding)
{
	struct profile recoded = {.is_differential = profile->is_differential,
	                          .unit = MOVE(profile->unit),
	                          .keeps_order = profile->keeps_order};
	AUTO_FREE uint32_t *renamed = NEW_ARRAY(uint32_t, interner_count(&profile->names));
	SCOPED(buffer) name = {0};
	for (uint32_t id = 0; id < interner_count(&profile->names); id++) {
		buffer_truncate(&name, 0);
		append_recoded(&name, interner_key(&profile->names, id), encoding);
		renamed[id] = profile_name_of_text(&recoded, buffer_slice(&name));
	}
	profile_merge_renamed(&recoded, profile, renamed);
	profile_deinit(profile);
	*profile = recoded;
}
