/*
 * Stacks from a drawing: titles give names and counts, and positions tell which frame stands on
 * which. flamegraph.pl rounds positions to 0.1 pixel, but a frame's edges round as its parent's do.
 */
#include <math.h>

#include "document.h"
#include "model/stored_profile.h"

/* Above the rounding of any position that we know of, and below its step. */
#define SLACK 0.02

struct caption {
	struct slice name, unit;
	weight count;
	bool has_change;
};

struct node {
	uint32_t name;
	uint32_t first_child, child_count; /* a frame's children are neighbours once sorted */
	weight self;
	bool is_placed;
};

struct visit {
	uint32_t node, depth;
};

struct reader {
	struct drawn_frame *frames; /* by level from the root, then from left to right */
	size_t count;
	struct node *nodes; /* parallel to `frames` */
	struct profile *profile;
	struct caption root;
	size_t estimated, doubtful;
	bool has_changes;
};

static void reader_deinit(struct reader *reader)
{
	free(reader->nodes);
}

static bool parse_grouped(struct slice text, weight *count)
{
	char digits[64];
	size_t length = 0;
	for (size_t i = 0; i < text.length && text.length <= sizeof digits; i++)
		if (text.data[i] != ',')
			digits[length++] = text.data[i];
	return parse_weight((struct slice){digits, length}, count);
}

/* "1,234 UNIT, 5.67%", which a differential follows with a semicolon and more. */
static bool parse_figures(struct slice text, struct caption *caption)
{
	struct slice figures = slice_split(&text, ';');
	caption->has_change = text.length > 0;
	if (!slice_ends_with(figures, "%") ||
	    !parse_grouped(slice_split(&figures, ' '), &caption->count))
		return false;
	const char *comma = memrchr(figures.data, ',', figures.length);
	caption->unit = slice_between(figures.data, comma ?: figures.data);
	return comma != NULL;
}

/* "NAME (FIGURES)", where both the name and the unit may hold parentheses. */
static bool parse_caption(struct slice title, struct caption *caption)
{
	enum { LONGEST_FIGURES = 400 };
	if (!slice_ends_with(title, ")"))
		return false;
	const char *end = title.data + title.length - 1;
	for (const char *at = end - 1; at > title.data && end - at < LONGEST_FIGURES; at--) {
		if (at[-1] == ' ' && at[0] == '(' &&
		    parse_figures(slice_between(at + 1, end), caption)) {
			caption->name = slice_between(title.data, at - 1);
			return true;
		}
	}
	return false;
}

static int compare_positions(const void *first, const void *second)
{
	const struct drawn_frame *a = first, *b = second;
	return COMPARE(a->y, b->y) ?: COMPARE(a->x, b->x) ?: COMPARE(a->width, b->width);
}

/* The widest frame named "all" in the top or the bottom row. */
static const struct drawn_frame *find_root(const struct drawn_frames *drawn,
                                           struct caption *caption)
{
	double top = INFINITY, bottom = -INFINITY;
	VEC_EACH (frame, &drawn->list) {
		top = MIN(top, frame->y);
		bottom = MAX(bottom, frame->y);
	}
	const struct drawn_frame *root = NULL;
	VEC_EACH (frame, &drawn->list) {
		struct caption candidate;
		if ((frame->y != top && frame->y != bottom) ||
		    !parse_caption(frame->title, &candidate) || !slice_is(candidate.name, "all"))
			continue;
		/* A frame of the profile may be named "all" too, but its share has decimals. */
		if (!root ||
		    (!slice_ends_with(root->title, " 100%)") &&
		     (slice_ends_with(frame->title, " 100%)") || frame->width > root->width))) {
			root = frame;
			*caption = candidate;
		}
	}
	return root;
}

/* A title from --nameattr hides the count, and leaves only the label and the width. */
static struct caption caption_of(struct reader *reader, const struct drawn_frame *frame)
{
	struct caption caption;
	if (parse_caption(frame->title, &caption))
		return caption;
	reader->estimated++;
	double share = fmax(0, fmin(1, frame->width / reader->frames[0].width));
	return (struct caption){
		.name = frame->label.length ? frame->label : frame->title,
		.count = weight_round((weight)(share * (double)reader->root.count), WEIGHT_ONE)};
}

static double middle_of(const struct drawn_frame *frame)
{
	return frame->x + frame->width / 2;
}

static bool spans(const struct drawn_frame *parent, const struct drawn_frame *child)
{
	double middle = middle_of(child);
	return middle >= parent->x - SLACK && middle <= parent->x + parent->width + SLACK;
}

static void place(struct reader *reader, size_t child, size_t parent, struct caption caption)
{
	struct node *below = &reader->nodes[parent];
	/* Counts are rounded one by one, so children can seem to exceed their parent. */
	weight count = MIN(caption.count, below->self);
	reader->doubtful += caption.count > count + WEIGHT_ONE;
	below->self -= count;
	if (!below->child_count)
		below->first_child = child;
	below->child_count = child + 1 - below->first_child;
	reader->nodes[child] =
		(struct node){.name = profile_name_of_text(reader->profile, caption.name),
	                      .self = count,
	                      .is_placed = true};
	reader->has_changes |= caption.has_change;
}

/* Moves on from `parent`, short of `end`. Of two that a hairline could stand on, one with room
 * wins. */
static size_t find_parent(const struct reader *reader, size_t parent, size_t end,
                          const struct drawn_frame *child, weight count)
{
	for (; parent + 1 < end; parent++) {
		bool fits = spans(&reader->frames[parent], child) &&
		            reader->nodes[parent].self >= count;
		if (fits || middle_of(child) < reader->frames[parent + 1].x - SLACK)
			break;
	}
	return parent;
}

/* Places the frames from `first` to `end` on those from `parent` to `first`. */
static void place_level(struct reader *reader, size_t parent, size_t first, size_t end)
{
	for (size_t child = first; child < end; child++) {
		const struct drawn_frame *frame = &reader->frames[child];
		struct caption caption = caption_of(reader, frame);
		parent = find_parent(reader, parent, first, frame, caption.count);
		if (frame->width == 0 && parent + 1 < first &&
		    spans(&reader->frames[parent + 1], frame))
			reader->doubtful++;
		if (spans(&reader->frames[parent], frame) && reader->nodes[parent].is_placed)
			place(reader, child, parent, caption);
		else
			reader->doubtful++;
	}
}

static void place_frames(struct reader *reader)
{
	reader->nodes = NEW_ARRAY(struct node, reader->count);
	reader->nodes[0] = (struct node){.self = reader->root.count, .is_placed = true};
	size_t below = 0, first = 1;
	for (size_t end = 2; end <= reader->count; end++) {
		if (end < reader->count && reader->frames[end].y == reader->frames[first].y)
			continue;
		place_level(reader, below, first, end);
		below = first;
		first = end;
	}
}

/* Makes `y` the distance from the root, and puts whatever is beside the root last. */
static void sort_from_root(struct drawn_frames *drawn, const struct drawn_frame *root)
{
	double root_y = root->y;
	VEC_EACH (frame, &drawn->list)
		frame->y = frame != root && frame->y == root_y ? INFINITY : fabs(frame->y - root_y);
	vec_sort(&drawn->list, compare_positions);
}

static struct error *add_stacks(const struct reader *reader)
{
	struct stack_sink sink = {.profile = reader->profile};
	AUTO_VEC VEC(uint32_t) names = {0};
	AUTO_VEC VEC(struct visit) pending = {0};
	vec_push(&pending, (struct visit){0, 0});
	while (pending.count) {
		struct visit visit = pending.items[--pending.count];
		const struct node *node = &reader->nodes[visit.node];
		if (!node->is_placed)
			continue;
		/* What the root has to itself is in frames that were too narrow to draw. */
		uint32_t depth = MAX(visit.depth, 1);
		if (visit.depth || node->self)
			*vec_slot(&names, depth - 1) =
				visit.depth ? node->name
					    : profile_name(reader->profile, slice_of(PRUNED_FRAME));
		if (node->self)
			TRY(sink_add(&sink, (struct path){names.items, depth},
			             (struct profile_weights){.of[COLUMN_AFTER] = node->self}));
		for (uint32_t i = node->child_count; i--;)
			vec_push(&pending, (struct visit){node->first_child + i, visit.depth + 1});
	}
	return NULL;
}

static void report_doubts(const struct reader *reader, const char *file, struct findings *findings)
{
	if (reader->has_changes)
		findings_add(findings, "picture-differential", NULL,
		             "%s: is a differential, of which only the counts after can be read",
		             file);
	if (reader->estimated)
		findings_add(findings, "picture-estimated", NULL,
		             "%s: frames with no count in their title, judged by their width: %zu",
		             file, reader->estimated);
	if (reader->doubtful)
		findings_add(
			findings, "picture-unclear", NULL,
			"%s: frames whose caller the drawing leaves unclear: %zu; the total is "
			"not affected",
			file, reader->doubtful);
}

struct error *read_drawn_frames(struct drawn_frames *drawn, const char *file,
                                struct profile *profile, struct findings *findings)
{
	SCOPED(reader) reader = {drawn->list.items, drawn->list.count, .profile = profile};
	const struct drawn_frame *found = find_root(drawn, &reader.root);
	if (!found)
		return error_new("is not a flame graph from flamesvg, flamegraph.pl or inferno: no "
		                 "frame has a title such as 'all (123 samples, 100%%)'");

	sort_from_root(drawn, found);
	place_frames(&reader);
	TRY(add_stacks(&reader));

	/* "samples" is what the tools write when nobody names a unit. */
	AUTO_FREE char *unit = string_copy(reader.root.unit);
	profile_set_unit(profile, *unit && strcmp(unit, "samples") != 0 ? unit : NULL);
	profile->is_from_drawing = true;
	report_doubts(&reader, file, findings);
	return NULL;
}
