#include "strip.h"

#include "base/buffer.h"

/* From the bottom up. */
enum { LAYER_COUNT = STATE_COUNT + 1 };
static const unsigned stacking[LAYER_COUNT] = {
	STATE_RUNNING,   SHADE_THROTTLED, STATE_PREEMPTED, STATE_WOKEN,
	STATE_UNCERTAIN, STATE_UNSPLIT,   STATE_BLOCKED,
};

/* Layer N lies between edges N and N + 1, in pixels above the bottom. */
struct column_edges {
	uint8_t at[LAYER_COUNT + 1];
};

struct sharing {
	const struct timeline *timeline;
	struct column_time *columns;
	int count;
};

static void add_time(const struct sharing *sharing, uint64_t start, uint64_t end, unsigned shade)
{
	const struct timeline *timeline = sharing->timeline;
	double columns_per_ns = sharing->count / (double)MAX(timeline->end - timeline->start, 1);
	double from = (start - timeline->start) * columns_per_ns;
	double to = (end - timeline->start) * columns_per_ns;
	for (int column = (int)from; column < to && column < sharing->count; column++)
		sharing->columns[column].share[shade] += MIN(to, column + 1) - MAX(from, column);
}

void strip_share_out(const struct timeline *timeline, const struct timeline_track *track,
                     struct column_time *columns, int count)
{
	struct sharing sharing = {timeline, columns, count};
	size_t next = 0;
	VEC_EACH (slice, &track->slices) {
		uint64_t time = slice->start;
		for (; next < track->throttled.count &&
		       track->throttled.items[next].start < slice->end;
		     next++) {
			const struct throttled_period *period = &track->throttled.items[next];
			add_time(&sharing, time, period->start, slice->state);
			add_time(&sharing, period->start, period->end, SHADE_THROTTLED);
			time = period->end;
		}
		add_time(&sharing, time, slice->end, slice->state);
	}
}

/* Each state that occurred gets a pixel, so that a brief run in a long sleep still shows. */
static struct column_edges stack_up(const struct column_time *column)
{
	double total = 0;
	int present = 0;
	for (int shade = 0; shade < SHADE_COUNT; shade++) {
		total += column->share[shade];
		present += column->share[shade] > 0;
	}
	struct column_edges edges = {0};
	double below = 0;
	for (int layer = 0; layer < LAYER_COUNT; layer++) {
		double share = column->share[stacking[layer]];
		int edge = edges.at[layer];
		if (share > 0) {
			below += share;
			present--;
			edge = MAX(edge + 1, (int)(STRIP_HEIGHT * below / total + 0.5));
			edge = MIN(edge, STRIP_HEIGHT - present);
		}
		edges.at[layer + 1] = edge;
	}
	return edges;
}

/* Follows one edge over `count` columns, to the right if `step` is 1 and to the left if it is -1.
 */
static void append_edge(struct buffer *path, const struct column_edges *column, int edge, int count,
                        int step, int column_width)
{
	int run = 0;
	for (; count; count--, column += step) {
		run += step * column_width;
		if (count == 1) {
			buffer_printf(path, "h%d", run);
			break;
		}
		int rise = column[step].at[edge] - column->at[edge];
		if (rise) {
			buffer_printf(path, "h%dv%d", run, -rise);
			run = 0;
		}
	}
}

static int thickness(const struct column_edges *column, int layer)
{
	return column->at[layer + 1] - column->at[layer];
}

/* An outline for each run of columns in which the layer is present. */
static void append_layer(struct buffer *path, const struct column_edges *columns, int layer,
                         struct strip_place place)
{
	int count = STRIP_WIDTH / place.column_width;
	for (int first = 0, end; first < count; first = end + 1) {
		for (end = first; end < count && thickness(&columns[end], layer);)
			end++;
		if (end == first)
			continue;
		buffer_printf(path, "M%d %d", place.x + first * place.column_width,
		              place.y + STRIP_HEIGHT - columns[first].at[layer + 1]);
		append_edge(path, &columns[first], layer + 1, end - first, 1, place.column_width);
		buffer_printf(path, "v%d", thickness(&columns[end - 1], layer));
		append_edge(path, &columns[end - 1], layer, end - first, -1, place.column_width);
		buffer_putc(path, 'z');
	}
}

void strip_draw(struct xml *xml, const struct timeline *timeline,
                const struct timeline_track *track, struct strip_place place)
{
	int count = STRIP_WIDTH / place.column_width;
	AUTO_FREE struct column_time *times = NEW_ARRAY(struct column_time, count);
	AUTO_FREE struct column_edges *edges = NEW_ARRAY(struct column_edges, count);
	strip_share_out(timeline, track, times, count);
	for (int column = 0; column < count; column++)
		edges[column] = stack_up(&times[column]);

	for (int layer = 0; layer < LAYER_COUNT; layer++) {
		SCOPED(buffer) path = {0};
		append_layer(&path, edges, layer, place);
		if (!path.length)
			continue;
		xml_open(xml, "path");
		xml_attribute(xml, "class", "%s", shade_name(stacking[layer]));
		xml_attribute(xml, "d", "%s", path.data);
		xml_close_line(xml);
	}
}
