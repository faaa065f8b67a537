#include "keys.h"

bool find_value(struct slice text, const char *key, struct slice *value)
{
	for (struct slice at = text; take_through(&at, key);) {
		const char *start = at.data - strlen(key);
		*value = at;
		if ((start == text.data || start[-1] == ' ') &&
		    (take_prefix(value, "=") || take_prefix(value, ": ")))
			return true;
	}
	return false;
}

bool take_signed(struct slice *rest, uint64_t *number)
{
	bool is_negative = take_prefix(rest, "-");
	if (!take_number(rest, number))
		return false;
	*number = is_negative ? -*number : *number;
	return true;
}

bool find_number(struct slice text, const char *key, uint64_t *number)
{
	struct slice value;
	return find_value(text, key, &value) && take_signed(&value, number);
}

bool parse_flags(struct slice text, const struct named_bits *table, uint64_t *flags)
{
	for (*flags = 0; text.length;) {
		struct slice part = slice_split(&text, '|');
		const struct named_bits *row = table;
		while (row->name && !slice_is(part, row->name))
			row++;
		uint64_t bits = row->bits;
		if (!row->name && !take_number(&part, &bits))
			return false;
		*flags |= bits;
	}
	return true;
}
