#include "../chart.h"
#include "base/text.h"
#include "render/cpu_phrases.h"
#include "render/timeline.h"
#include "strip.h"

enum {
	STRIP_LEFT = CHART_WIDTH - CHART_MARGIN - STRIP_WIDTH,
	TRACK_HEIGHT = STRIP_HEIGHT + 4,
	PROCESS_GAP = 8,
	TRACKS_TOP = CHART_HEADER_HEIGHT + 52,
	FOOTER_HEIGHT = 36,
	LEGEND_GAP = 36,
	MAX_TICKS = 8,
	NEAR_TRACKS = 12,
};

/* Together these bound the size of the file. */
enum {
	MAX_TRACKS = 500,
	DENSE_TRACK_SLICES = 100,     /* with fewer, a track is small at any resolution */
	TRACKS_PER_COLUMN_PIXEL = 64, /* more dense tracks than this get wider columns */
	MAX_TOOLTIPS = 4000,
	MAX_SUM_TOOLTIPS = 3000,
	NARROWEST_SUM = 15, /* pixels */
	MAX_ARROWS = 250,
};

struct track_view {
	const struct timeline_track *track;
	uint64_t ns[STATE_COUNT];
	int y;
};

struct picture {
	struct xml *xml;
	const struct timeline *timeline;
	VEC(struct track_view) views;
	size_t thread_count;                    /* including those without a view */
	uint64_t ns[STATE_COUNT], throttled_ns; /* as they are drawn: no time is in both */
	int bottom, column_width, sum_width;
	double min_tooltip_width;
};

static void picture_deinit(struct picture *picture)
{
	vec_deinit(&picture->views);
}

static double x_of(const struct picture *picture, uint64_t time)
{
	const struct timeline *timeline = picture->timeline;
	return STRIP_LEFT + (double)STRIP_WIDTH * (time - timeline->start) /
	                            MAX(timeline->end - timeline->start, 1);
}

static uint64_t active_ns(const struct track_view *view)
{
	return view->ns[STATE_RUNNING] + states_runnable(view->ns);
}

static int by_process(const void *left, const void *right)
{
	const struct timeline_track *a = ((const struct track_view *)left)->track;
	const struct timeline_track *b = ((const struct track_view *)right)->track;
	return COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid) ?: COMPARE(a, b);
}

static int by_activity(const void *left, const void *right)
{
	return COMPARE(active_ns(right), active_ns(left)) ?: by_process(left, right);
}

static void choose_tracks(struct picture *picture)
{
	VEC_EACH (track, &picture->timeline->tracks) {
		struct track_view view = {.track = track};
		VEC_EACH (slice, &track->slices)
			view.ns[slice->state] += slice->end - slice->start;
		if (track->slices.count)
			vec_push(&picture->views, view);
	}
	picture->thread_count = picture->views.count;
	vec_sort(&picture->views, by_activity);
	picture->views.count = MIN(picture->views.count, MAX_TRACKS);
	vec_sort(&picture->views, by_process);
}

static bool shares_process(const struct picture *picture, size_t a, size_t b)
{
	const struct track_view *views = picture->views.items;
	return a < picture->views.count && b < picture->views.count && views[a].track->pid > 0 &&
	       views[a].track->pid == views[b].track->pid;
}

/* A process with several threads is set apart from its neighbours. */
static void place_tracks(struct picture *picture)
{
	int y = TRACKS_TOP;
	for (size_t i = 0; i < picture->views.count; i++) {
		if (i && !shares_process(picture, i - 1, i) &&
		    (shares_process(picture, i - 2, i - 1) || shares_process(picture, i, i + 1)))
			y += PROCESS_GAP;
		picture->views.items[i].y = y;
		y += TRACK_HEIGHT;
	}
	picture->bottom = y;
}

static double width_of(const struct picture *picture, const struct timeline_slice *slice)
{
	return x_of(picture, slice->end) - x_of(picture, slice->start);
}

static size_t count_tooltips(const struct picture *picture)
{
	size_t count = 0;
	VEC_EACH (view, &picture->views)
		VEC_EACH (slice, &view->track->slices)
			count += width_of(picture, slice) >= picture->min_tooltip_width;
	return count;
}

static void choose_detail(struct picture *picture)
{
	int dense = 0;
	VEC_EACH (view, &picture->views) {
		dense += view->track->slices.count > DENSE_TRACK_SLICES;
		for (enum thread_state state = 0; state < STATE_COUNT; state++)
			picture->ns[state] += view->ns[state];
		for (size_t i = 0; i < view->track->slices.count; i++) {
			uint64_t throttled_ns = view->track->causes.items[i].throttled_ns;
			picture->ns[view->track->slices.items[i].state] -= throttled_ns;
			picture->throttled_ns += throttled_ns;
		}
	}
	picture->sum_width = NARROWEST_SUM;
	while (picture->views.count * (STRIP_WIDTH / picture->sum_width) > MAX_SUM_TOOLTIPS)
		picture->sum_width *= 2;
	picture->column_width = 1;
	while (dense > picture->column_width * TRACKS_PER_COLUMN_PIXEL)
		picture->column_width *= 2;
	picture->min_tooltip_width = 2;
	while (count_tooltips(picture) > MAX_TOOLTIPS)
		picture->min_tooltip_width *= 2;
}

static void draw_key(const struct picture *picture, double *x, unsigned shade, const char *name,
                     uint64_t ns)
{
	double y = CHART_HEADER_HEIGHT + 14;
	if (!ns)
		return;
	struct short_text label = format_short("%s %s", name, format_duration(ns).text);
	chart_open_rect(picture->xml, shade_name(shade), *x, y - 10, 12, 12);
	xml_number(picture->xml, "rx", 2);
	xml_close(picture->xml);
	chart_text(picture->xml, "", *x + 17, y, label.text);
	*x += chart_text_width(label.text) + LEGEND_GAP;
}

static void draw_legend(const struct picture *picture)
{
	double x = CHART_MARGIN;
	for (enum thread_state state = 0; state < STATE_COUNT; state++) {
		draw_key(picture, &x, state, state_name(state), picture->ns[state]);
		if (state == STATE_PREEMPTED)
			draw_key(picture, &x, SHADE_THROTTLED, "runnable but throttled",
			         picture->throttled_ns);
	}
}

/* The smallest of 1, 2, 5, 10, ... that gives at most MAX_TICKS. */
static uint64_t tick_step(uint64_t span)
{
	uint64_t decade = 1;
	while (span / decade > 5 * MAX_TICKS)
		decade *= 10;
	return decade * (span / decade <= MAX_TICKS ? 1 : span / decade <= 2 * MAX_TICKS ? 2 : 5);
}

/* In perf's seconds, as the tooltips are and as --time takes them, with the decimals of `step`. */
static struct short_text format_tick(uint64_t time, uint64_t step)
{
	struct short_text label = format_timestamp(time);
	size_t length = strlen(label.text);
	for (; step % 10 == 0 && label.text[length - 1] != '.'; step /= 10)
		length--;
	label.text[length - (label.text[length - 1] == '.')] = '\0';
	return label;
}

static void draw_axis(const struct picture *picture)
{
	const struct timeline *timeline = picture->timeline;
	uint64_t step = tick_step(timeline->end - timeline->start);
	chart_text(picture->xml, "faint small", CHART_MARGIN, TRACKS_TOP - 12,
	           "seconds on the capture's clock");
	uint64_t first = timeline->start / step + (timeline->start % step > 0);
	for (uint64_t tick = 0; first + tick <= timeline->end / step && tick <= MAX_TICKS; tick++) {
		double x = x_of(picture, (first + tick) * step);
		struct short_text label = format_tick((first + tick) * step, step);
		const char *class = x + chart_text_width(label.text) / 2 > CHART_WIDTH
		                            ? "faint small end"
		                            : "faint small middle";
		chart_line(picture->xml, "rule", x, TRACKS_TOP - 8, x, picture->bottom + 4);
		chart_text(picture->xml, class, x, TRACKS_TOP - 12, label.text);
		chart_text(picture->xml, class, x, picture->bottom + 16, label.text);
	}
}

static int32_t id_of(const struct timeline_track *track)
{
	return track->tid > 0 ? track->tid : track->global_tid;
}

static void draw_label(const struct picture *picture, const struct track_view *view)
{
	enum { ID_WIDTH = 64, BASELINE = 12 };
	struct xml *xml = picture->xml;
	const struct timeline_track *track = view->track;
	SCOPED(buffer) totals = {0};
	for (enum thread_state state = 0; state < STATE_COUNT; state++)
		if (view->ns[state])
			buffer_printf(&totals, ", %s %s", state_name(state),
			              format_duration(view->ns[state]).text);

	chart_open_label(xml, "", CHART_MARGIN, view->y + BASELINE, track->name,
	                 STRIP_LEFT - CHART_MARGIN - ID_WIDTH);
	chart_tooltip(xml, "%s (tid %d)%s", track->name, id_of(track), buffer_string(&totals));
	xml_close(xml);
	chart_open_text(xml, "faint small end", STRIP_LEFT - 10, view->y + BASELINE);
	xml_printf(xml, "%d", id_of(track));
	xml_close_line(xml);
}

static bool shows_cut(const struct timeline_slice *slice, int direction)
{
	return slice->state != STATE_RUNNING && slice->start < slice->end &&
	       (direction < 0 ? slice->began_earlier : slice->ends_later);
}

static void append_cause(struct buffer *detail, const struct timeline *timeline,
                         const struct timeline_track *track, const struct timeline_slice *slice)
{
	const struct slice_cause *cause = &track->causes.items[slice - track->slices.items];
	if (cause->throttled_ns) {
		const struct throttled_period *period = track->throttled.items;
		while (period->start < slice->start)
			period++;
		buffer_printf(detail, ", throttled for %s",
		              format_duration(cause->throttled_ns).text);
		if (period->cgroup) {
			buffer_puts(detail, " by the CPU limit of ");
			append_cgroup(detail, period->cgroup);
		}
	}
	if (cause->front != NO_THREAD) {
		const struct timeline_track *front = &timeline->tracks.items[cause->front];
		buffer_printf(detail, ", behind %s (tid %d)", front->name, id_of(front));
	}
}

static void draw_tooltip(const struct picture *picture, const struct track_view *view,
                         const struct timeline_slice *slice)
{
	const char *reason = view->track->causes.items[slice - view->track->slices.items].reason;
	SCOPED(buffer) detail = {0};
	append_cause(&detail, picture->timeline, view->track, slice);
	if (slice->state == STATE_RUNNING && slice->cpu != UNKNOWN_ID)
		buffer_printf(&detail, ", on CPU %d", slice->cpu);
	if (slice->waker_kind == WAKER_INTERRUPT) {
		buffer_puts(&detail, ", woken by an interrupt");
	} else if (slice->waker != NO_THREAD) {
		const struct timeline_track *waker = &picture->timeline->tracks.items[slice->waker];
		buffer_printf(&detail, ", woken by %s (tid %d)", waker->name, id_of(waker));
	}
	bool is_cut = shows_cut(slice, -1) || shows_cut(slice, 1);
	if (is_cut)
		buffer_puts(&detail, "; cut where the picture ends");
	chart_open_rect(picture->xml, "hover", x_of(picture, slice->start), view->y,
	                width_of(picture, slice), STRIP_HEIGHT);
	chart_tooltip(picture->xml, "%s: %s%s %s%s from %s%s", view->track->name,
	              state_name(slice->state), reason ? format_short(" (%s)", reason).text : "",
	              is_cut ? "at least " : "", format_duration(slice->end - slice->start).text,
	              format_timestamp(slice->start).text, buffer_string(&detail));
	xml_close_line(picture->xml);
}

/* Where slices are too narrow to point at, a tooltip sums up some columns. */
static void draw_sum_tooltips(const struct picture *picture, const struct track_view *view)
{
	const struct timeline *timeline = picture->timeline;
	int count = STRIP_WIDTH / picture->sum_width;
	bool is_needed[STRIP_WIDTH / NARROWEST_SUM + 1] = {0};
	VEC_EACH (slice, &view->track->slices) {
		if (slice->start == slice->end ||
		    width_of(picture, slice) >= picture->min_tooltip_width)
			continue;
		for (int at = (int)(x_of(picture, slice->start) - STRIP_LEFT) / picture->sum_width;
		     at * picture->sum_width < x_of(picture, slice->end) - STRIP_LEFT; at++)
			is_needed[at] = true;
	}
	struct column_time sums[STRIP_WIDTH / NARROWEST_SUM] = {0};
	strip_share_out(timeline, view->track, sums, count);
	double ns = (double)(timeline->end - timeline->start) / count;
	for (int at = 0; at < count; at++) {
		if (!is_needed[at])
			continue;
		SCOPED(buffer) shares = {0};
		for (unsigned shade = 0; shade < SHADE_COUNT; shade++)
			if (sums[at].share[shade] > 0)
				buffer_printf(&shares, ", %s %s", shade_name(shade),
				              format_share(sums[at].share[shade], 1).text);
		chart_open_rect(picture->xml, "hover", STRIP_LEFT + at * picture->sum_width,
		                view->y, picture->sum_width, STRIP_HEIGHT);
		chart_tooltip(picture->xml, "%s: %s from %s%s", view->track->name,
		              format_duration((uint64_t)ns).text,
		              format_timestamp(timeline->start + (uint64_t)(at * ns)).text,
		              buffer_string(&shares));
		xml_close_line(picture->xml);
	}
}

/* An arrowhead beyond an end of the track says that its wait goes on. */
static void mark_cut(const struct picture *picture, const struct track_view *view,
                     const struct timeline_slice *slice, int direction)
{
	uint64_t edge = direction < 0 ? slice->start : slice->end;
	if (!shows_cut(slice, direction))
		return;
	xml_open(picture->xml, "polygon");
	xml_attribute(picture->xml, "class", "cut");
	double x = x_of(picture, edge) + direction;
	xml_attribute(picture->xml, "points", "%g,%d %g,%d %g,%d", x, view->y + 4,
	              x + 5 * direction, view->y + STRIP_HEIGHT / 2, x, view->y + STRIP_HEIGHT - 4);
	xml_close_line(picture->xml);
}

static void draw_track(const struct picture *picture, const struct track_view *view)
{
	bool is_dense = view->track->slices.count > DENSE_TRACK_SLICES;
	xml_open(picture->xml, "g");
	xml_attribute(picture->xml, "class", "lane");
	draw_label(picture, view);
	chart_open_rect(picture->xml, "band", STRIP_LEFT, view->y, STRIP_WIDTH, STRIP_HEIGHT);
	xml_close(picture->xml);
	strip_draw(picture->xml, picture->timeline, view->track,
	           (struct strip_place){STRIP_LEFT, view->y, is_dense ? picture->column_width : 1});
	const struct timeline_slice *first = view->track->slices.items;
	mark_cut(picture, view, first, -1);
	mark_cut(picture, view, first + view->track->slices.count - 1, 1);
	draw_sum_tooltips(picture, view);
	VEC_EACH (slice, &view->track->slices)
		if (width_of(picture, slice) >= picture->min_tooltip_width)
			draw_tooltip(picture, view, slice);
	xml_close_line(picture->xml);
}

static size_t count_wakeups(const struct picture *picture)
{
	size_t count = 0;
	VEC_EACH (view, &picture->views)
		VEC_EACH (slice, &view->track->slices)
			count += timeline_shows_wakeup(picture->timeline, view->track, slice);
	return count;
}

static void draw_wakeup(const struct picture *picture, const struct track_view *wakee,
                        const struct timeline_slice *slice)
{
	double x = x_of(picture, slice->start), middle = STRIP_HEIGHT / 2.0;
	VEC_EACH (waker, &picture->views) {
		if (waker->track != &picture->timeline->tracks.items[slice->waker])
			continue;
		double back = waker->y < wakee->y ? -5 : 5, tip = wakee->y + middle + back;
		/* A long line would hide the tracks that it merely crosses. */
		bool is_far = abs(waker->y - wakee->y) > NEAR_TRACKS * TRACK_HEIGHT;
		chart_line(picture->xml, is_far ? "mark far" : "mark", x, waker->y + middle, x,
		           tip + back);
		xml_open(picture->xml, "path");
		xml_attribute(picture->xml, "class", "arrowhead");
		xml_attribute(picture->xml, "d", "M%.1f %gl-2.5 %gh5z", x, tip, back);
		xml_close_line(picture->xml);
	}
}

static void describe(struct buffer *out, const struct picture *picture, size_t wakeups)
{
	const struct timeline *timeline = picture->timeline;
	if (picture->views.count < picture->thread_count)
		buffer_printf(out, "The %zu most active of ", picture->views.count);
	buffer_printf(out, "%s thread%s over %s from %s. A column is %s, stacked by state.",
	              format_count(picture->thread_count).text,
	              picture->thread_count == 1 ? "" : "s",
	              format_duration(timeline->end - timeline->start).text,
	              format_timestamp(timeline->start).text,
	              format_duration((timeline->end - timeline->start) /
	                              (STRIP_WIDTH / picture->column_width))
	                      .text);
	bool has_cut = false;
	VEC_EACH (view, &picture->views) {
		const struct timeline_slice *slices = view->track->slices.items;
		has_cut |= shows_cut(slices, -1) ||
		           shows_cut(slices + view->track->slices.count - 1, 1);
	}
	if (has_cut)
		buffer_puts(out, " ◂ ▸ mark waits that are cut short.");
	if (wakeups > MAX_ARROWS)
		buffer_printf(out, " Narrow --time to see the %s wakeups.",
		              format_count(wakeups).text);
	else if (wakeups)
		buffer_puts(out, " Arrows run from waker to woken.");
}

void timeline_write_svg(FILE *out, const struct timeline *timeline)
{
	SCOPED(picture) picture = {.timeline = timeline};
	choose_tracks(&picture);
	place_tracks(&picture);
	choose_detail(&picture);
	size_t wakeups = count_wakeups(&picture);

	SCOPED(buffer) subtitle = {0};
	describe(&subtitle, &picture, wakeups);
	picture.xml =
		chart_begin(out, picture.bottom + FOOTER_HEIGHT, "Thread states", subtitle.data);
	draw_legend(&picture);
	draw_axis(&picture);
	VEC_EACH (view, &picture.views)
		draw_track(&picture, view);
	VEC_EACH (view, &picture.views)
		VEC_EACH (slice, &view->track->slices)
			if (wakeups <= MAX_ARROWS &&
			    timeline_shows_wakeup(timeline, view->track, slice))
				draw_wakeup(&picture, view, slice);
	xml_finish(picture.xml);
}
