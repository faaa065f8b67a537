#include "model/rust_name.h"

#include "base/text.h"

enum { HASH_DIGITS = 16 };

static bool take_hash(struct slice *name)
{
	uint64_t hash;
	if (name->length <= HASH_DIGITS)
		return false;
	struct slice head = {name->data, name->length - HASH_DIGITS};
	if (!slice_ends_with(head, "::h") || !parse_hex(slice_from(*name, head.length), &hash))
		return false;
	name->length = head.length - strlen("::h");
	return true;
}

/* What stands between two dollar signs; 0 if it is no escape. */
static char unescape(struct slice code)
{
	static const char *const codes[] = {"SP", "BP", "RF", "LT", "GT", "LP", "RP", "C"};
	static const char characters[] = "@*&<>(),";
	for (size_t i = 0; i < COUNT_OF(codes); i++)
		if (slice_is(code, codes[i]))
			return characters[i];
	uint64_t number;
	bool is_ascii = slice_starts_with(code, "u") && parse_hex(slice_from(code, 1), &number) &&
	                number >= ' ' && number <= '~';
	return (char)(is_ascii ? number : 0);
}

void rust_name_append(struct buffer *out, struct slice name)
{
	if (!take_hash(&name)) {
		buffer_append(out, name);
		return;
	}
	for (char previous = ':'; name.length;) {
		char c = name.data[0];
		struct slice rest = slice_from(name, 1), after = rest;
		char escaped = (char)(c == '$' ? unescape(slice_split(&after, '$')) : 0);
		if (escaped) {
			buffer_putc(out, escaped);
			rest = after;
		} else if (slice_starts_with(name, "..")) {
			buffer_puts(out, "::");
			rest = slice_from(rest, 1);
		} else if (previous != ':' || !slice_starts_with(name, "_$")) {
			/* That underscore is there only because no name may begin with an escape.
			 */
			buffer_putc(out, c);
		}
		previous = c;
		name = rest;
	}
}
