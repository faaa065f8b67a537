#include "key.h"

#include "paint.h"
#include "palette.h"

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

void key_deinit(struct key *key)
{
	VEC_EACH (entry, &key->entries)
		free(entry->label);
	vec_deinit(&key->entries);
}

static struct key_entry *add_entry(struct key *key, const char *label, uint32_t fill)
{
	vec_push(&key->entries, (struct key_entry){string_copy(slice_of(label)), {fill}, 1, NULL});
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
	if (picture->has_wakers)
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
	AUTO_FREE char *steady = string_format("within %g%%", 100 * STEADY_SHARE);
	if (picture_root(picture)->size[SIDE_GONE] > 0)
		add_entry(key, "gone (at right)", ramp_colour(picture, -RAMP_STEPS))->style =
			"gone";
	add_ramp(picture, is_self ? "self shrank" : "shrank", 1 - RAMP_STEPS);
	add_entry(key, is_self ? "self unchanged" : steady, ramp_colour(picture, 0));
	add_ramp(picture, is_self ? "self grew" : "grew", 1);
	if (!is_self)
		add_entry(key, "new", ramp_colour(picture, RAMP_STEPS));
}

void make_key(struct picture *picture)
{
	if (picture->profile->is_differential)
		add_changes(picture);
	else
		add_kinds(picture);
}
