#include "times.h"

#include <ctype.h>
#include <time.h>

#include "base/text.h"
#include "base/weight.h"
#include "model/event.h"
#include "parsers/words.h"

/* Go writes 64.7 seconds as 1m4.7s. */
static uint64_t take_minutes(struct slice *text)
{
	struct slice rest = *text;
	int32_t minutes;
	if (!take_int(&rest, &minutes) || minutes < 0 || minutes >= 60 ||
	    !take_prefix(&rest, "m") || !rest.length || !is_digit(rest.data[0]))
		return 0;
	*text = rest;
	return minutes * 60 * NS_PER_S;
}

bool parse_amount_of_time(struct slice text, uint64_t unit, uint64_t *ns)
{
	if (parse_scaled(text, unit, ns))
		return true;
	uint64_t minutes_ns = take_minutes(&text);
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
	amount = weight_scale(amount, unit, WEIGHT_ONE) + minutes_ns;
	*ns = (uint64_t)amount;
	return amount <= UINT64_MAX;
}

bool parse_unix_time(struct slice text, uint64_t *ns)
{
	for (uint64_t unit = NS_PER_MS; unit; unit /= 1000)
		if (parse_amount_of_time(text, unit, ns))
			return *ns >= EARLIEST_WALL_TIME;
	return false;
}

bool looks_like_date(struct slice text)
{
	return text.length >= DATE_LENGTH && (text.data[4] == '-' || text.data[4] == '/') &&
	       text.data[7] == text.data[4] &&
	       consists_of((struct slice){text.data, DATE_LENGTH}, "0123456789-/");
}

/* A name such as IST or CST means several zones, so it is known only as this machine's. */
static bool parse_zone(const char *name, struct tm *fields)
{
	static const struct {
		const char *name;
		int hours;
	} zones[] = {{"UTC", 0},  {"GMT", 0},  {"WET", 0},  {"WEST", 1}, {"CET", 1}, {"CEST", 2},
	             {"EET", 2},  {"EEST", 3}, {"MSK", 3},  {"JST", 9},  {"KST", 9}, {"EST", -5},
	             {"EDT", -4}, {"MST", -7}, {"MDT", -6}, {"PST", -8}, {"PDT", -7}};
	const char *rest = strptime(name, "%z", fields);
	if (rest)
		return !*rest;
	for (size_t i = 0; i < COUNT_OF(zones); i++) {
		fields->tm_gmtoff = zones[i].hours * 3600L;
		if (!strcmp(name, zones[i].name))
			return true;
	}
	for (int is_summer = 0; is_summer < 2; is_summer++) {
		struct tm local = *fields;
		local.tm_isdst = is_summer;
		mktime(&local);
		fields->tm_gmtoff = local.tm_gmtoff;
		if (local.tm_zone && !strcmp(name, local.tm_zone))
			return true;
	}
	return false;
}

bool parse_date(struct slice text, uint64_t *ns, bool *lacks_zone)
{
	struct short_text copy = format_short("%.*s", SLICE_ARGS(text));
	struct tm fields = {0};
	const char *rest = strptime(copy.text, "%Y-%m-%d", &fields)
	                           ?: strptime(copy.text, "%Y/%m/%d", &fields);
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
	if (*rest && !parse_zone(rest, &fields))
		return false;
	long zone = fields.tm_gmtoff;
	time_t seconds = timegm(&fields) - zone;
	return seconds >= 0 && !__builtin_mul_overflow((uint64_t)seconds, NS_PER_S, ns) &&
	       !__builtin_add_overflow(*ns, fraction, ns);
}

bool continues_time(struct slice time, struct slice word)
{
	struct short_text copy = format_short("%.*s", SLICE_ARGS(word));
	if (!looks_like_date(time))
		return is_digit(time.data[time.length - 1]) && unit_ns(copy.text);
	if (time.length == DATE_LENGTH)
		return slice_contains(word, ":");
	/* The zone, unless it has one. A log's level would stand there too. */
	return is_digit(time.data[time.length - 1]) && word.length && !slice_contains(time, "+") &&
	       parse_zone(copy.text, &(struct tm){0});
}
