#include "wording.h"

#include <math.h>

char *amount_text(const struct picture *picture, weight amount)
{
	struct short_text figure = format_amount(amount, picture->unit);
	return unit_ns(picture->unit) ? string_copy(slice_of(figure.text))
	                              : string_format("%s %s", figure.text, picture->unit);
}

struct short_text growth_text(struct profile_weights weights)
{
	weight before = weights.of[COLUMN_BEFORE], after = weights.of[COLUMN_AFTER];
	if (before == after)
		return format_short("unchanged");
	if (!before || !after)
		return format_short(after ? "new" : "gone");
	return format_short("%+.1f%%", 100 * ((double)after - (double)before) / (double)before);
}

/* Means and scaled counts have more decimals than anyone reads. */
static struct short_text format_figure(weight value)
{
	return format_weight_grouped(value < WEIGHT_ONE ? value
	                                                : weight_round(value, WEIGHT_ONE / 1000));
}

void append_frame_title(struct buffer *out, const struct picture *picture,
                        const struct flame_frame *frame, enum side side)
{
	/* Among the stacks that are gone, a frame stands for those alone, though it may live on. */
	struct profile_weights total =
		side == SIDE_GONE ? (struct profile_weights){.of[COLUMN_BEFORE] = frame->gone}
				  : frame->total;
	weight before = total.of[COLUMN_BEFORE], after = total.of[COLUMN_AFTER];
	double share = picture->whole > 0 ? weight_to_double(after) / picture->whole : 0;
	long hundredths = lround(10000 * share);
	if (side == SIDE_GONE && frame->depth && frame->total.of[COLUMN_AFTER])
		buffer_puts(out, "stacks gone from ");
	buffer_append(out, frame_label(picture, frame));
	buffer_printf(out, " (%s %s, ", format_figure(after).text, picture->unit);
	if (frame->parent == NO_ID && share == 1)
		buffer_puts(out, "100%");
	else
		buffer_printf(out, "%ld.%02ld%%", hundredths / 100, hundredths % 100);
	if (picture->profile->is_differential)
		buffer_printf(out, "; before %s, after %s, change %s%s, %s",
		              format_figure(before).text, format_figure(after).text,
		              after == before ? "" : (after > before ? "+" : "-"),
		              format_figure(MAX(before, after) - MIN(before, after)).text,
		              growth_text(total).text);
	buffer_putc(out, ')');
}

/* As a multiple of the font's average width. */
static double letter_width(const struct picture *picture, struct slice letter)
{
	char c = letter.data[0];
	if (letter.length > 1)
		return slice_is(letter, "→") ? 1.7 : (double)text_width(letter);
	if (!picture->knows_font)
		return 1;
	if (strchr(" !'(),-./:;I[]fijlrt|", c))
		return 0.5;
	if (strchr("%@MWmw", c))
		return 1.6;
	return c >= 'A' && c <= 'Z' ? 1.2 : 0.96;
}

/* Takes letters while they fit, and returns their width. */
static double take_letters(const struct picture *picture, struct slice *text, double room)
{
	double used = 0, average = picture->options.font_size * picture->options.font_width;
	while (text->length) {
		struct slice letter = {text->data, 1};
		while (letter.length < text->length && (text->data[letter.length] & 0xc0) == 0x80)
			letter.length++;
		double width = average * letter_width(picture, letter);
		if (used + width > room)
			break;
		used += width;
		*text = slice_from(*text, letter.length);
	}
	return used;
}

double text_pixels(const struct picture *picture, struct slice printable)
{
	return take_letters(picture, &printable, INFINITY);
}

size_t text_fitting(const struct picture *picture, struct slice printable, double room)
{
	struct slice rest = printable;
	take_letters(picture, &rest, room);
	return printable.length - rest.length;
}
