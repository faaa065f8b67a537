/* viewer/graph.js draws the same frames in a browser. */
#include "frames.h"

#include "paint.h"
#include "wording.h"

enum { TEXT_INSET = 4, OUTLINED_SIZE = 4, STRIP_HEIGHT = 3, LONGEST_LABEL = 4096 };
#define ELLIPSIS "…"
#define BOLD_SCALE 1.1

/*
 * An image cannot scroll, and one deep hairline would push all else out of sight. So the rows past
 * the last label share the height of this many.
 */
enum { SQUEEZED_INTO_ROWS = 3 };

struct canvas {
	struct xml *xml;
	const struct picture *picture;
	double top, height;
	uint32_t full_rows, squeezed_rows; /* from the root */
	struct buffer text;
};

struct box {
	const struct flame_frame *frame;
	enum side side;
	double x, y, width, height;
};

static void canvas_deinit(struct canvas *canvas)
{
	buffer_deinit(&canvas->text);
}

static bool is_drawn(const struct picture *picture, const struct flame_frame *frame, enum side side)
{
	return frame->size[side] > 0 && (frame->size[side] >= picture->narrowest || !frame->depth);
}

/* The distance of a row from the root's edge of the graph. */
static double row_start(const struct canvas *canvas, uint32_t depth)
{
	double rows = depth;
	if (depth > canvas->full_rows)
		rows = canvas->full_rows +
		       (rows - canvas->full_rows) * SQUEEZED_INTO_ROWS / canvas->squeezed_rows;
	return rows * canvas->picture->options.row_height;
}

static struct box box_of(const struct canvas *canvas, const struct flame_frame *frame,
                         enum side side)
{
	const struct picture *picture = canvas->picture;
	double near = row_start(canvas, frame->depth), far = row_start(canvas, frame->depth + 1);
	double size = !frame->depth && side == SIDE_PRESENT ? picture->whole : frame->size[side];
	return (struct box){frame,
	                    side,
	                    picture->left[side] + frame->start[side] * picture->scale,
	                    canvas->top +
	                            (picture->options.is_inverted ? near : canvas->height - far),
	                    size * picture->scale,
	                    far - near - (frame->depth < canvas->full_rows)};
}

static const struct frame_style *style_of(const struct picture *picture,
                                          const struct flame_frame *frame)
{
	static const struct frame_style none;
	const struct frame_styles *styles = picture->options.styles;
	return (styles ? frame_styles_find(styles, frame_spelling(picture, frame)) : NULL) ?: &none;
}

static bool is_outlined(const struct box *box)
{
	return MIN(box->width, box->height) >= OUTLINED_SIZE;
}

static void open_link(struct xml *xml, const struct frame_style *style)
{
	bool has_target = false;
	xml_open(xml, "a");
	xml_attribute(xml, "xlink:href", "%s", style->href);
	VEC_EACH (attribute, &style->attributes) {
		if (!attribute->is_of_link)
			continue;
		xml_attribute(xml, attribute->name, "%s", attribute->value);
		has_target |= strcmp(attribute->name, "target") == 0;
	}
	if (!has_target)
		xml_attribute(xml, "target", "_top");
}

static void open_group(struct canvas *canvas, const struct box *box,
                       const struct frame_style *style)
{
	static const char *const kind_classes[KIND_COUNT] = {"",     " kernel", " inlined",
	                                                     " jit", " state",  " separator"};
	struct buffer *classes = &canvas->text;
	buffer_truncate(classes, 0);
	xml_open(canvas->xml, "g");
	VEC_EACH (attribute, &style->attributes) {
		if (attribute->is_of_link)
			continue;
		if (strcmp(attribute->name, "class") == 0)
			buffer_printf(classes, " %s", attribute->value);
		else
			xml_attribute(canvas->xml, attribute->name, "%s", attribute->value);
	}
	buffer_puts(classes, kind_classes[box->frame->kind]);
	if (is_outlined(box))
		buffer_puts(classes, " wide");
	if (box->frame->size[SIDE_PRESENT] == 0)
		buffer_puts(classes, " gone");
	else if (box->side == SIDE_GONE)
		buffer_puts(classes, " remains");
	if (canvas->picture->paint == PAINT_CHANGE && !box->frame->total.of[COLUMN_BEFORE])
		buffer_puts(classes, " new");
	if (classes->length)
		xml_attribute(canvas->xml, "class", "%s", buffer_string(classes) + 1);
}

static void write_title(struct canvas *canvas, const struct box *box, const char *custom)
{
	buffer_truncate(&canvas->text, 0);
	if (custom)
		buffer_puts(&canvas->text, custom);
	else
		append_frame_title(&canvas->text, canvas->picture, box->frame, box->side);
	xml_open(canvas->xml, "title");
	xml_text(canvas->xml, buffer_slice(&canvas->text));
	xml_close(canvas->xml);
}

static void write_rectangle(const struct canvas *canvas, const struct box *box)
{
	struct xml *xml = canvas->xml;
	xml_open(xml, "rect");
	xml_number(xml, "x", box->x);
	xml_number(xml, "y", box->y);
	xml_number(xml, "width", box->width);
	xml_number(xml, "height", box->height);
	xml_attribute(xml, "fill", "%s",
	              format_colour(frame_fill(canvas->picture, box->frame, box->side)).text);
	if (is_outlined(box))
		xml_number(xml, "rx", 2);
	xml_close(xml);
}

static void open_label(const struct canvas *canvas, const struct box *box, double x)
{
	xml_open(canvas->xml, "text");
	xml_number(canvas->xml, "x", x);
	xml_number(canvas->xml, "y",
	           box->y + box->height / 2 + 0.35 * canvas->picture->options.font_size);
}

/* "futex" for [blocked:futex], since the colour tells the rest. A doubt is always spelt out. */
static struct slice state_in_brief(struct slice name)
{
	struct slice reason = {name.data + 1, name.length - 2}, state = slice_split(&reason, ':');
	return reason.length && (slice_is(state, "blocked") || slice_is(state, "runnable")) ? reason
	                                                                                    : state;
}

/* Leaves in `text` as much of the name as fits. */
static void shorten_label(struct canvas *canvas, const struct box *box, double room)
{
	const struct picture *picture = canvas->picture;
	struct slice name = box->side == SIDE_GONE && !box->frame->depth
	                            ? slice_of("gone")
	                            : frame_label(picture, box->frame);
	if (box->side == SIDE_GONE && box->frame->depth && box->frame->size[SIDE_PRESENT] > 0)
		buffer_puts(&canvas->text, "from ");
	if (box->frame->kind == KIND_STATE && text_fitting(picture, name, room) < name.length)
		name = state_in_brief(name);
	name.length = MIN(name.length, LONGEST_LABEL);
	text_append_printable(&canvas->text, name);
	struct slice whole = buffer_slice(&canvas->text);
	if (text_fitting(picture, whole, room) == whole.length)
		return;
	size_t length = text_fitting(picture, whole, room - picture->options.font_size);
	buffer_truncate(&canvas->text, length > 1 ? length : 0);
	if (length > 1)
		buffer_puts(&canvas->text, ELLIPSIS);
}

static void write_growth(const struct canvas *canvas, const struct box *box, double room)
{
	const struct picture *picture = canvas->picture;
	const struct flame_frame *frame = box->frame;
	double after = frame->size[SIDE_PRESENT];
	if (relative_change(picture, frame_before(frame), after) == 0 ||
	    (box->side == SIDE_GONE && after > 0))
		return;
	struct short_text growth = growth_text(frame->total);
	room -= text_pixels(picture, buffer_slice(&canvas->text)) + picture->options.font_size;
	if (!canvas->text.length || text_pixels(picture, slice_of(growth.text)) > room)
		return;
	open_label(canvas, box, box->x + box->width - TEXT_INSET);
	xml_attribute(canvas->xml, "text-anchor", "end");
	xml_text(canvas->xml, slice_of(growth.text));
	xml_close(canvas->xml);
}

static void write_labels(struct canvas *canvas, const struct box *box)
{
	double room =
		(box->width - 2 * TEXT_INSET) / (box->frame->kind == KIND_STATE ? BOLD_SCALE : 1);
	buffer_truncate(&canvas->text, 0);
	if (room > 0)
		shorten_label(canvas, box, room);
	if (canvas->text.length) {
		open_label(canvas, box, box->x + TEXT_INSET);
		xml_text(canvas->xml, buffer_slice(&canvas->text));
	} else {
		xml_open(canvas->xml, "text");
	}
	xml_close(canvas->xml);
	if (canvas->picture->profile->is_differential)
		write_growth(canvas, box, room);
}

/* A frame has the colour of its main state; the others line its edge, each at its true width. */
static void write_strip(const struct canvas *canvas, const struct box *box)
{
	enum thread_state main_state = frame_main_state(box->frame);
	double end = box->x + box->width;
	for (enum thread_state state = 0; state < STATE_COUNT; state++) {
		double length = box->frame->states[state] * canvas->picture->scale;
		if (state == main_state || length < 1)
			continue;
		end -= length;
		xml_open(canvas->xml, "path");
		xml_attribute(canvas->xml, "d", "M%.2f %gh%.2fv%dh-%.2fz", end, box->y, length,
		              STRIP_HEIGHT, length);
		xml_attribute(canvas->xml, "fill", "%s",
		              format_colour(state_shade(state, KIND_STATE)).text);
		xml_close(canvas->xml);
	}
}

static void write_box(struct canvas *canvas, struct box box)
{
	const struct frame_style *style = style_of(canvas->picture, box.frame);
	if (style->href)
		open_link(canvas->xml, style);
	open_group(canvas, &box, style);
	write_title(canvas, &box, style->title);
	write_rectangle(canvas, &box);
	write_labels(canvas, &box);
	if (canvas->picture->paint == PAINT_STATE && !box.frame->is_waker && is_outlined(&box))
		write_strip(canvas, &box);
	if (style->href)
		xml_close(canvas->xml);
	xml_close_line(canvas->xml);
}

/* The weight of the stacks that are not drawn to their end. */
static weight cut_short(const struct picture *picture)
{
	weight sum = 0;
	VEC_EACH (row, &picture->tree.rows)
		if (row->type == ROW_PRUNED ||
		    !is_drawn(picture, &picture->tree.frames.items[row->frame], SIDE_PRESENT))
			sum += row->weights.of[COLUMN_AFTER];
	return sum;
}

static void plan_rows(struct canvas *canvas)
{
	const struct picture *picture = canvas->picture;
	uint32_t rows = 0, labelled_rows = 1;
	VEC_EACH (frame, &picture->tree.frames) {
		if (!is_drawn(picture, frame, SIDE_PRESENT) && !is_drawn(picture, frame, SIDE_GONE))
			continue;
		rows = MAX(rows, frame->depth + 1);
		double width =
			MAX(frame->size[SIDE_PRESENT], frame->size[SIDE_GONE]) * picture->scale;
		if (width >= 2 * TEXT_INSET + picture->options.font_size)
			labelled_rows = MAX(labelled_rows, frame->depth + 1);
	}
	bool squeezes = picture->may_squeeze_rows && rows - labelled_rows > 2 * SQUEEZED_INTO_ROWS;
	canvas->full_rows = squeezes ? labelled_rows : rows;
	canvas->squeezed_rows = rows - canvas->full_rows;
	canvas->height = row_start(canvas, rows);
}

static void append_omissions(struct buffer *note, const struct canvas *canvas)
{
	const struct picture *picture = canvas->picture;
	weight pruned = cut_short(picture);
	if (pruned) {
		AUTO_FREE char *amount = amount_text(picture, pruned);
		struct short_text share = format_share(weight_to_double(pruned),
		                                       picture_root(picture)->size[SIDE_PRESENT]);
		buffer_printf(note, "Pruned: %s (%s) ends in frames too narrow to draw.", amount,
		              share.text);
	}
	if (canvas->squeezed_rows)
		buffer_printf(note, "%sThe last %s rows are squeezed.", pruned ? " " : "",
		              format_count(canvas->squeezed_rows).text);
}

static void write_footnote(const struct canvas *canvas, struct slice note, double baseline)
{
	xml_open(canvas->xml, "text");
	xml_attribute(canvas->xml, "class", "faint");
	xml_number(canvas->xml, "x", MARGIN);
	xml_number(canvas->xml, "y", baseline);
	xml_attribute(canvas->xml, "fill", "#%06x", canvas->picture->theme.faint_text);
	xml_text(canvas->xml, note);
	xml_close_line(canvas->xml);
}

double write_frames(struct xml *xml, const struct picture *picture, double top)
{
	SCOPED(canvas) canvas = {xml, picture, top, .height = 0};
	plan_rows(&canvas);
	SCOPED(buffer) note = {0};
	append_omissions(&note, &canvas);
	double height = canvas.height + 1.6 * picture->options.font_size;
	if (!xml)
		return height;

	xml_open(xml, "g");
	xml_attribute(xml, "id", "frames");
	xml_attribute(xml, "class", "frames");
	xml_newline(xml);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		VEC_EACH (frame, &picture->tree.frames)
			if (is_drawn(picture, frame, side))
				write_box(&canvas, box_of(&canvas, frame, side));
	xml_close_line(xml);
	if (note.length)
		write_footnote(&canvas, buffer_slice(&note), top + height);
	return height;
}
