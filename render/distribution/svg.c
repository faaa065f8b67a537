/* A panel per group, all on one logarithmic axis. */
#include <math.h>

#include "../chart.h"
#include "bins.h"
#include "render/distribution.h"
#include "wording.h"

enum {
	PLOT_LEFT = 250,
	PLOT_RIGHT = CHART_WIDTH - CHART_MARGIN - 24,
	LONE_PANEL_HEIGHT = 320,
	PANEL_HEIGHT = 152,
	EMPTY_PANEL_HEIGHT = 66, /* of a group with no complete duration */
	MARKS_HEIGHT = 30,       /* above the bars */
	AXIS_HEIGHT = 30,        /* below them */
	MIN_BAR_HEIGHT = 2,
};

struct plot {
	struct xml *xml;
	const struct distribution *distribution;
	double low, high;     /* the axis, as powers of ten */
	double top, baseline; /* of the current panel, and of its bars */
};

/* The axis cannot reach zero, so the first bin is drawn as wide as the others. */
static double axis_value(uint64_t ns)
{
	return ns < fine_scale.first_ns ? log10(fine_scale.first_ns) - 1.0 / fine_scale.per_decade
	                                : log10(ns);
}

static double x_of(const struct plot *plot, uint64_t ns)
{
	return PLOT_LEFT +
	       (PLOT_RIGHT - PLOT_LEFT) * (axis_value(ns) - plot->low) / (plot->high - plot->low);
}

static void fit_axis(struct plot *plot)
{
	const struct histogram *all = &plot->distribution->all.histogram;
	plot->low = MAX(floor(axis_value(all->min_ns)), axis_value(0));
	plot->high = MAX(floor(axis_value(all->max_ns)) + 1, ceil(plot->low) + 1);
}

static void draw_axis(const struct plot *plot)
{
	static const struct bin_scale ticks = {100, 3, {10, 20, 50}};
	bool has_room_for_all = plot->high - plot->low <= 5;
	for (unsigned tick = 1; tick < MAX_BINS; tick++) {
		uint64_t ns = bin_low(&ticks, tick);
		double x = x_of(plot, ns);
		bool is_decade = (tick - 1) % ticks.per_decade == 0;
		if (x > PLOT_RIGHT + 1)
			break;
		if (x < PLOT_LEFT - 1)
			continue;
		chart_line(plot->xml, "rule", x,
		           is_decade ? plot->top + MARKS_HEIGHT : plot->baseline, x,
		           plot->baseline + 4);
		if (is_decade || has_room_for_all)
			chart_text(plot->xml, "faint small middle", x, plot->baseline + 16,
			           format_round_duration(ns).text);
	}
	chart_line(plot->xml, "rule", PLOT_LEFT, plot->baseline, PLOT_RIGHT, plot->baseline);
}

static void draw_bars(const struct plot *plot, const struct histogram *histogram)
{
	struct xml *xml = plot->xml;
	struct bins bins = bins_of(histogram, &fine_scale);
	double room = plot->baseline - plot->top - MARKS_HEIGHT;
	for (unsigned bin = bins.first; bin < bins.end; bin++) {
		uint64_t count = bins.counts[bin];
		if (!count)
			continue;
		uint64_t low = bin_low(&fine_scale, bin), high = bin_low(&fine_scale, bin + 1);
		double x = x_of(plot, low), width = x_of(plot, high) - x;
		double height = MAX(room * count / bins.tallest, MIN_BAR_HEIGHT);
		chart_open_rect(xml, state_name(quantity_colour(plot->distribution->of)), x + 0.5,
		                plot->baseline - height, width - 1, height);
		xml_close(xml);
		chart_open_rect(xml, "hover", x, plot->baseline - room, width, room);
		chart_tooltip(xml, "%s to %s: %s (%s)", format_round_duration(low).text,
		              format_round_duration(high).text, format_count(count).text,
		              format_share(count, histogram->count).text);
		xml_close_line(xml);
	}
}

struct figure {
	const char *label;
	uint64_t ns;
	bool is_known;
};

enum { FIGURE_COUNT = PERCENTILE_COUNT + 1 };

static void list_figures(const struct histogram *histogram, struct figure *figures)
{
	for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
		figures[i].label = percentiles[i].label;
		figures[i].is_known =
			histogram_percentile(histogram, &percentiles[i], &figures[i].ns);
	}
	figures[PERCENTILE_COUNT] = (struct figure){"max", histogram->max_ns, true};
}

/* From the maximum down, each label moving left as far as it must to stay clear of the last. */
static void draw_marks(const struct plot *plot, const struct figure *figures)
{
	double free_until = CHART_WIDTH, top = plot->top + MARKS_HEIGHT;
	for (size_t i = FIGURE_COUNT; i--;) {
		if (!figures[i].is_known)
			continue;
		double x = x_of(plot, figures[i].ns);
		double half_width = chart_text_width(figures[i].label) / 2 + 2;
		double label_x = MIN(x, free_until - half_width);
		free_until = label_x - half_width;
		chart_line(plot->xml, "mark", x, plot->baseline, x, top - 2);
		chart_line(plot->xml, "mark", x, top - 2, label_x, top - 9);
		chart_text(plot->xml, "small middle", label_x, top - 13, figures[i].label);
	}
}

static void draw_figure(const struct plot *plot, double *y, const char *label, const char *value)
{
	enum { VALUE_RIGHT = CHART_MARGIN + 128, ROW_HEIGHT = 15 };
	chart_text(plot->xml, "faint", CHART_MARGIN, *y, label);
	chart_text(plot->xml, value ? "end" : "faint end", VALUE_RIGHT, *y, value ?: "too few");
	*y += ROW_HEIGHT;
}

static void draw_figures(const struct plot *plot, const struct group *group,
                         const struct figure *figures)
{
	struct xml *xml = plot->xml;
	SCOPED(buffer) name = {0};
	SCOPED(buffer) worst = {0};
	if (group == &plot->distribution->all)
		buffer_printf(&name, "all %s groups",
		              format_count(plot->distribution->groups.count).text);
	else
		describe_group(&name, plot->distribution->by, group);
	describe_worst(&worst, group);

	double y = plot->top + 20;
	chart_open_label(xml, "strong", CHART_MARGIN, y, buffer_string(&name),
	                 PLOT_LEFT - 3 * CHART_MARGIN);
	chart_tooltip(xml, "%s. %s", buffer_string(&name), buffer_string(&worst));
	xml_close_line(xml);

	y += CHART_LINE_HEIGHT;
	draw_figure(plot, &y, "count", format_count(group->histogram.count).text);
	for (size_t i = 0; i < FIGURE_COUNT && group->histogram.count; i++) {
		struct short_text value = format_duration(figures[i].ns);
		draw_figure(plot, &y, figures[i].label, figures[i].is_known ? value.text : NULL);
	}
	if (group->censored_max_ns)
		chart_text(xml, "faint small", CHART_MARGIN + 134, y,
		           format_short("one ≥ %s", format_duration(group->censored_max_ns).text)
		                   .text);
	if (group->censored)
		draw_figure(plot, &y, "censored", format_count(group->censored).text);
}

static void draw_panel(struct plot *plot, const struct group *group, double height)
{
	struct figure figures[FIGURE_COUNT];
	list_figures(&group->histogram, figures);
	plot->baseline = plot->top + height - AXIS_HEIGHT;
	chart_line(plot->xml, "rule", CHART_MARGIN, plot->top, CHART_WIDTH - CHART_MARGIN,
	           plot->top);
	draw_figures(plot, group, figures);
	if (group->histogram.count) {
		draw_axis(plot);
		draw_bars(plot, &group->histogram);
		draw_marks(plot, figures);
	}
	plot->top += height;
}

static void draw_note(struct plot *plot, const struct buffer *note)
{
	if (!note->length)
		return;
	plot->top += CHART_LINE_HEIGHT;
	chart_text(plot->xml, "", CHART_MARGIN, plot->top - 12, note->data);
}

static void describe_plot(struct buffer *out, const struct distribution *distribution, size_t drawn)
{
	buffer_printf(out, "Measured %s. ", quantity_definition(distribution->of));
	if (drawn < distribution->groups.count)
		buffer_printf(out, "The %zu largest of %s groups by total time. ", drawn,
		              format_count(distribution->groups.count).text);
	if (distribution->all.histogram.count)
		buffer_printf(out, "Height is count%s.",
		              distribution->groups.count > 1 ? ", scaled per panel" : "");
	else
		buffer_puts(out, "No complete interval was found.");
}

static double height_of(const struct group *group, size_t drawn)
{
	if (!group->histogram.count)
		return EMPTY_PANEL_HEIGHT;
	return drawn == 1 ? LONE_PANEL_HEIGHT : PANEL_HEIGHT;
}

void distribution_write_svg(FILE *out, const struct distribution *distribution, size_t limit,
                            const char *filters)
{
	const struct group *groups = distribution->groups.items;
	size_t drawn = MIN(distribution->groups.count, limit);
	SCOPED(buffer) subtitle = {0};
	SCOPED(buffer) selection = {0};
	SCOPED(buffer) worst = {0};
	SCOPED(buffer) censored = {0};
	describe_plot(&subtitle, distribution, drawn);
	if (*filters)
		buffer_printf(&selection, "Selected with%s", filters);
	describe_worst(&worst, &distribution->all);
	describe_censored(&censored, &distribution->all);

	const struct buffer *notes[] = {&selection, &worst, &censored};
	double height = CHART_HEADER_HEIGHT + CHART_MARGIN / 2.0;
	for (size_t i = 0; i < COUNT_OF(notes); i++)
		height += notes[i]->length ? CHART_LINE_HEIGHT : 0;
	/* The whole comes first: it may have enough values for a percentile where no group has. */
	bool draws_all = distribution->groups.count > 1;
	size_t panels = drawn + draws_all;
	height += draws_all ? height_of(&distribution->all, panels) : 0;
	for (size_t i = 0; i < drawn; i++)
		height += height_of(&groups[i], panels);
	struct plot plot = {
		.xml = chart_begin(out, height, quantity_title(distribution->of), subtitle.data),
		.distribution = distribution,
		.top = CHART_HEADER_HEIGHT,
	};
	fit_axis(&plot);
	for (size_t i = 0; i < COUNT_OF(notes); i++)
		draw_note(&plot, notes[i]);
	if (draws_all)
		draw_panel(&plot, &distribution->all, height_of(&distribution->all, panels));
	for (size_t i = 0; i < drawn; i++)
		draw_panel(&plot, &groups[i], height_of(&groups[i], panels));
	xml_finish(plot.xml);
}
