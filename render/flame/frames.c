/* The still picture's frames. viewer/graph.js is its counterpart. */
#include "paint.h"
#include "wording.h"

enum { TEXT_INSET = 4, OUTLINED_WIDTH = 4, STRIP_HEIGHT = 3, LONGEST_LABEL = 4096 };
#define ELLIPSIS "…"
#define BOLD_SCALE 1.1

struct canvas {
	struct xml *xml;
	const struct picture *picture;
	double top;
	uint32_t depth; /* of the highest frame drawn */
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

static struct box box_of(const struct canvas *canvas, const struct flame_frame *frame,
                         enum side side)
{
	const struct picture *picture = canvas->picture;
	const struct flame_options *options = &picture->options;
	uint32_t row = options->is_inverted ? frame->depth : canvas->depth - frame->depth;
	double size = !frame->depth && side == SIDE_PRESENT ? picture->whole : frame->size[side];
	return (struct box){frame,
	                    side,
	                    picture->left[side] + frame->start[side] * picture->scale,
	                    canvas->top + row * options->row_height,
	                    size * picture->scale,
	                    options->row_height - 1};
}

static const struct frame_style *style_of(const struct picture *picture,
                                          const struct flame_frame *frame)
{
	static const struct frame_style none;
	const struct frame_styles *styles = picture->options.styles;
	return (styles ? frame_styles_find(styles, frame_spelling(picture, frame)) : NULL) ?: &none;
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
	if (box->width >= OUTLINED_WIDTH)
		buffer_puts(classes, " wide");
	if (box->frame->size[SIDE_PRESENT] == 0)
		buffer_puts(classes, " gone");
	if (classes->length)
		xml_attribute(canvas->xml, "class", "%s", buffer_string(classes) + 1);
}

static void write_title(struct canvas *canvas, const struct box *box, const char *custom)
{
	buffer_truncate(&canvas->text, 0);
	if (custom) {
		buffer_puts(&canvas->text, custom);
	} else {
		append_frame_title(&canvas->text, canvas->picture, box->frame);
	}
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
	if (box->width >= OUTLINED_WIDTH)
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

/* Leaves in `text` as much of the name as fits. */
static void shorten_label(struct canvas *canvas, const struct box *box, double room)
{
	const struct picture *picture = canvas->picture;
	struct slice name = box->side == SIDE_GONE && !box->frame->depth
	                            ? slice_of("gone")
	                            : frame_label(picture, box->frame);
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
	if (relative_change(frame_before(frame), after) == 0 ||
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
		xml_attribute(canvas->xml, "d", "M%.2f %gh%.2fv%dh-%.2fz", end,
		              box->y + box->height - STRIP_HEIGHT, length, STRIP_HEIGHT, length);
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
	if (canvas->picture->paint == PAINT_STATE && !box.frame->is_waker)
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

static void write_pruning_note(const struct canvas *canvas, weight pruned, double baseline)
{
	const struct picture *picture = canvas->picture;
	AUTO_FREE char *amount = amount_text(picture, pruned);
	struct short_text share =
		format_share(weight_to_double(pruned), picture_root(picture)->size[SIDE_PRESENT]);
	xml_open(canvas->xml, "text");
	xml_attribute(canvas->xml, "class", "faint");
	xml_number(canvas->xml, "x", MARGIN);
	xml_number(canvas->xml, "y", baseline);
	xml_attribute(canvas->xml, "fill", "#%06x", picture->theme.faint_text);
	xml_printf(canvas->xml, "Pruned: %s (%s) ends in frames too narrow to draw", amount,
	           share.text);
	xml_close_line(canvas->xml);
}

double write_frames(struct xml *xml, const struct picture *picture, double top)
{
	SCOPED(canvas) canvas = {xml, picture, top, .depth = 0};
	VEC_EACH (frame, &picture->tree.frames)
		if (is_drawn(picture, frame, SIDE_PRESENT) || is_drawn(picture, frame, SIDE_GONE))
			canvas.depth = MAX(canvas.depth, frame->depth);
	weight pruned = cut_short(picture);
	double height = (canvas.depth + 1) * picture->options.row_height +
	                (pruned ? 1.5 * picture->options.font_size : 0);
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
	if (pruned)
		write_pruning_note(&canvas, pruned, top + height);
	return height;
}
