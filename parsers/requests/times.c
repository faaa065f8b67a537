#include "times.h"

#include <ctype.h>
#include <time.h>

#include "base/text.h"
#include "base/weight.h"

bool parse_amount_of_time(struct slice text, uint64_t unit, uint64_t *ns)
{
	if (parse_scaled(text, unit, ns))
		return true;
	struct short_text copy = {0};
	if (!text.length || text.length >= sizeof copy.text)
		return false;
	memcpy(copy.text, text.data, text.length);
	char *comma = strchr(copy.text, ',');
	if (comma)
		*comma = '.';
	size_t length = text.length;
	while (length && !isdigit((unsigned char)copy.text[length - 1]) &&
	       copy.text[length - 1] != ' ')
		length--;
	if (length < text.length && !(unit = unit_ns(copy.text + length)))
		return false;
	weight amount;
	if (!parse_weight(slice_trim((struct slice){copy.text, length}), &amount))
		return false;
	amount = weight_scale(amount, unit, WEIGHT_ONE);
	*ns = (uint64_t)amount;
	return amount <= UINT64_MAX;
}

bool looks_like_date(struct slice text)
{
	return text.length >= strlen("2026-12-25") && text.data[4] == '-' && text.data[7] == '-';
}

bool parse_date(struct slice text, uint64_t *ns, bool *lacks_zone)
{
	struct short_text copy = format_short("%.*s", SLICE_ARGS(text));
	struct tm fields = {0};
	const char *rest = strptime(copy.text, "%Y-%m-%d", &fields);
	if (!rest || !*rest || !strchr("Tt ", *rest) ||
	    !(rest = strptime(rest + 1, "%H:%M:%S", &fields)))
		return false;
	uint64_t fraction = 0;
	if (*rest == '.' || *rest == ',') {
		size_t digits = strspn(++rest, "0123456789");
		if (!parse_scaled(slice_of(format_short("0.%.*s", (int)digits, rest).text),
		                  NS_PER_S, &fraction))
			return false;
		rest += digits;
	}
	rest += *rest == ' ';
	*lacks_zone |= !*rest;
	if (*rest && strcmp(rest, "UTC") != 0 && (!(rest = strptime(rest, "%z", &fields)) || *rest))
		return false;
	long zone = fields.tm_gmtoff;
	time_t seconds = timegm(&fields) - zone;
	return seconds >= 0 && !__builtin_mul_overflow((uint64_t)seconds, NS_PER_S, ns) &&
	       !__builtin_add_overflow(*ns, fraction, ns);
}
