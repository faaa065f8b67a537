#include "key.h"

#include "paint.h"
#include "palette.h"
#include "wording.h"

enum { LONGEST_CHANGED_NAME = 60 };

enum { SMALL_DIVISOR = 20 }; /* a change is not named below this part of the largest */

static const char *const kind_labels[] = {[KIND_USER] = "user",
                                          [KIND_KERNEL] = "kernel",
                                          [KIND_INLINED] = "inlined",
                                          [KIND_JIT] = "JIT"};

const char *state_label(enum thread_state state)
{
	if (state == STATE_WOKEN)
		return "runnable: woken";
	return state == STATE_PREEMPTED ? "runnable: preempted" : state_name(state);
}

static struct key_entry *add_entry(struct key *key, const char *label, uint32_t fill)
{
	vec_push(&key->entries, (struct key_entry){.label = string_copy(slice_of(label)),
	                                           .fills = {fill},
	                                           .fill_count = 1});
	return &key->entries.items[key->entries.count - 1];
}

static uint32_t sample_fill(const struct picture *picture, const char *name, enum flame_kind kind,
                            bool is_waker)
{
	if (picture->paint == PAINT_NAME)
		return palette_colour(picture, slice_of(name), kind, is_waker, 0.5);
	return state_shade(is_waker ? WAKER_SHADES : frame_main_state(picture_root(picture)), kind);
}

static void add_languages(struct picture *picture)
{
	static const struct {
		enum flame_palette palette;
		const char *label, *example;
	} languages[] = {{PALETTE_JAVA, "Java", "java/a"},
	                 {PALETTE_JS, "JavaScript", "/a.js"},
	                 {PALETTE_JS, "built-in", "a:b"},
	                 {PALETTE_PERL, "Perl", "a.pl"}};
	for (size_t i = 0; i < COUNT_OF(languages); i++)
		if (languages[i].palette == picture->options.palette)
			add_entry(&picture->key, languages[i].label,
			          sample_fill(picture, languages[i].example, KIND_USER, false));
	add_entry(&picture->key, "C++", sample_fill(picture, "a::b", KIND_USER, false));
}

static void add_kinds(struct picture *picture)
{
	struct key *key = &picture->key;
	if (picture->paint == PAINT_NAME && palette_tells_languages(picture->options.palette))
		add_languages(picture);
	for (enum flame_kind kind = KIND_USER; kind <= KIND_JIT; kind++)
		if (picture->has_kind[kind])
			add_entry(key, kind_labels[kind], sample_fill(picture, "/", kind, false))
				->style = kind == KIND_JIT ? "jit" : NULL;
	if (picture->has_wakers && picture->options.palette != PALETTE_WAKEUP)
		add_entry(key, "waker", sample_fill(picture, "", KIND_USER, true));
	if (key->entries.count == 1)
		free(key->entries.items[--key->entries.count].label);
}

static void add_ramp(struct picture *picture, const char *label, int first_step)
{
	struct key_entry *entry = add_entry(&picture->key, label, 0);
	for (entry->fill_count = 0; entry->fill_count < 3; entry->fill_count++)
		entry->fills[entry->fill_count] =
			ramp_colour(picture, first_step + 2 * (int)entry->fill_count);
}

static void add_changes(struct picture *picture)
{
	struct key *key = &picture->key;
	bool is_self = picture->paint == PAINT_SELF_CHANGE;
	if (picture_root(picture)->size[SIDE_GONE] > 0)
		add_entry(key, "gone (at right)", ramp_colour(picture, -RAMP_STEPS))->style =
			"gone";
	add_ramp(picture, is_self ? "self shrank" : "shrank", 1 - RAMP_STEPS);
	add_entry(key, is_self ? "self unchanged" : "little change", ramp_colour(picture, 0));
	add_ramp(picture, is_self ? "self grew" : "grew", 1);
	if (!is_self)
		add_entry(key, "new", ramp_colour(picture, RAMP_STEPS))->style = "new";
}

static void name_change(struct picture *picture, const struct frame_change *frame)
{
	struct slice name = name_describe(frame->name).label;
	SCOPED(buffer) label = {0};
	text_append_printable(&label, name);
	size_t length = text_fitting(picture, buffer_slice(&label),
	                             LONGEST_CHANGED_NAME * picture->options.font_size / 2);
	if (length < label.length) {
		buffer_truncate(&label, length);
		buffer_puts(&label, "…");
	}

	struct profile_weights total;
	memcpy(total.of, frame->total.mean, sizeof total.of);
	AUTO_FREE char *amount = amount_text(picture, change_size(&frame->total));
	buffer_printf(&label, " %c%s (%s)", change_delta(&frame->total) > 0 ? '+' : '-', amount,
	              growth_text(total).text);
	double change = relative_change(picture, weight_to_double(total.of[COLUMN_BEFORE]),
	                                weight_to_double(total.of[COLUMN_AFTER]));
	add_entry(&picture->changes, buffer_string(&label), change_colour(picture, change))->frame =
		frame->name;
}

static int compare_explained(const void *first, const void *second)
{
	const struct frame_change *a = first, *b = second;
	return COMPARE(change_size(&b->explained), change_size(&a->explained))
	               ?: slice_compare(a->name, b->name);
}

/* Not a slight change, an idle thread, or a frame such as `schedule` that only sums up those of
 * others. */
static bool is_worth_naming(const struct picture *picture, const struct frame_change *frame)
{
	const weight *total = frame->total.mean;
	return !frame->is_idle && change_is_real(&frame->total) &&
	       2 * change_size(&frame->explained) >= change_size(&frame->total) &&
	       relative_change(picture, weight_to_double(total[COLUMN_BEFORE]),
	                       weight_to_double(total[COLUMN_AFTER])) != 0;
}

/* A few of each sort from fold-diff's table, since a frame may be too narrow for its label. */
static void name_largest_changes(struct picture *picture)
{
	AUTO_VEC VEC(struct frame_change) frames = {0};
	VEC_EACH (frame, &picture->options.changes->frames)
		if (is_worth_naming(picture, frame))
			vec_push(&frames, *frame);
	vec_sort(&frames, compare_explained);

	unsigned room[] = {
		[VERDICT_GREW] = 3, [VERDICT_SHRANK] = 2, [VERDICT_NEW] = 2, [VERDICT_GONE] = 2};
	VEC_EACH (frame, &frames) {
		if (change_size(&frame->explained) <
		    change_size(&frames.items[0].explained) / SMALL_DIVISOR)
			break;
		if (room[frame->total.verdict]) {
			room[frame->total.verdict]--;
			name_change(picture, frame);
		}
	}
}

void make_key(struct picture *picture)
{
	if (picture->profile->is_differential)
		add_changes(picture);
	else
		add_kinds(picture);
	if (picture->options.changes)
		name_largest_changes(picture);
}
