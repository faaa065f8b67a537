/* Any line that ends in a number reads as a stack, so tables and logs have to be told apart. */
#include <ctype.h>

#include "dialects.h"

enum { ENOUGH_STACKS = 1000 };

/* "Error: cannot open it", as when the stage before wrote its complaint into the pipe. */
static bool is_message(struct slice name)
{
	struct slice label = slice_split(&name, ' ');
	return name.length && slice_ends_with(label, ":") && memchr(name.data, ' ', name.length);
}

/* Padded columns, a label, attributes, or several numbers. A function or thread has none. */
static bool looks_like_a_row(struct slice name)
{
	if (!name.length)
		return false;
	if (memchr(name.data, '\t', name.length) || memmem(name.data, name.length, "  ", 2) ||
	    strchr(":=,", name.data[name.length - 1]) || memmem(name.data, name.length, "=\"", 2) ||
	    is_message(name))
		return true;
	unsigned words = 0, numbers = 0;
	while (name.length) {
		struct slice word = take_last_word(&name);
		words++;
		numbers += word.length && isdigit((unsigned char)word.data[0]) &&
		           !slice_starts_with(word, "0x");
	}
	return numbers >= 2 || numbers == words;
}

/* Prose and code have semicolons too, but with a blank after them. */
static bool has_frames(const struct profile *profile, struct path path)
{
	for (uint32_t level = 1; level < path.depth; level++) {
		struct slice name = interner_key(&profile->names, path.names[level]);
		if (name.length && !is_blank(name.data[0]))
			return true;
	}
	return false;
}

bool is_plausible_profile(const struct profile *profile, const struct skipped_lines *skipped)
{
	uint64_t count = profile_path_count(profile), stacks = 0, rows = 0;
	for (uint32_t id = 0; id < count && stacks < ENOUGH_STACKS; id++) {
		struct path path = profile_path(profile, id);
		if (has_frames(profile, path))
			stacks++;
		else
			rows += path.depth > 1 ||
			        looks_like_a_row(interner_key(&profile->names, path.names[0]));
	}
	if (!count || stacks == ENOUGH_STACKS || (stacks && stacks >= rows))
		return true;
	bool has_heading = skipped->count && strstr(skipped->first[0].excerpt.text, "  ");
	return !has_heading && 2 * rows < count && rows + skipped->count <= count;
}
