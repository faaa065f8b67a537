#include "folded/filter.h"

#include <ctype.h>

#include "model/frame_name.h"

void patterns_deinit(struct patterns *patterns)
{
	VEC_EACH (pattern, &patterns->list)
		regex_destroy(pattern->regex);
	vec_deinit(&patterns->list);
}

struct error *patterns_add(struct patterns *patterns, const char *text)
{
	struct pattern pattern = {.spans_frames = strchr(text, ';') || strstr(text, ".*") ||
	                                          strstr(text, ".+")};
	TRY(regex_create(text, &pattern.regex));
	vec_push(&patterns->list, pattern);
	return NULL;
}

bool patterns_match_frame(const struct patterns *patterns, struct slice name)
{
	VEC_EACH (pattern, &patterns->list) {
		AUTO_FREE char *whole = string_copy(name);
		AUTO_FREE char *label = string_copy(name_describe(name).label);
		if (regex_matches(pattern->regex, whole) ||
		    (strcmp(label, whole) != 0 && regex_matches(pattern->regex, label)))
			return true;
	}
	return false;
}

void filter_deinit(struct filter *filter)
{
	patterns_deinit(&filter->keep);
	patterns_deinit(&filter->drop);
	patterns_deinit(&filter->focus);
	patterns_deinit(&filter->prune);
	patterns_deinit(&filter->drop_frames);
	renames_deinit(&filter->renames);
}

/* What the filter makes of a name. */
enum role {
	KEEPS_STACK = 1 << 0,
	DROPS_STACK = 1 << 1,
	IS_FOCUS = 1 << 2,
	IS_PRUNED = 1 << 3,
	IS_DROPPED = 1 << 4,
	IS_STATE = 1 << 5,
};

struct name_plan {
	unsigned roles;
	optional_id renamed[2]; /* its id in the result: as a callee, and as a root */
};

struct rewriter {
	const struct filter *filter;
	const struct profile *from;
	struct profile to;
	struct name_plan *plans;
	VEC(uint32_t) names;
	struct buffer text;
};

static void rewriter_deinit(struct rewriter *rewriter)
{
	profile_deinit(&rewriter->to);
	free(rewriter->plans);
	vec_deinit(&rewriter->names);
	buffer_deinit(&rewriter->text);
}

static unsigned roles_of(const struct filter *filter, struct slice name)
{
	enum name_kind kind = name_describe(name).kind;
	SCOPED(buffer) renamed = {0};
	bool is_dropped =
		(name.length && !renames_apply(&filter->renames, name, &renamed).length) ||
		patterns_match_frame(&filter->drop_frames, name) ||
		(filter->drops_states && (kind == NAME_STATE || kind == NAME_CAUSE)) ||
		(filter->drops_kernel && (kind == NAME_KERNEL || kind == NAME_KERNEL_SEPARATOR));
	return (patterns_match_frame(&filter->keep, name) ? KEEPS_STACK : 0) |
	       (patterns_match_frame(&filter->drop, name) ? DROPS_STACK : 0) |
	       (patterns_match_frame(&filter->focus, name) ? IS_FOCUS : 0) |
	       (patterns_match_frame(&filter->prune, name) ? IS_PRUNED : 0) |
	       (is_dropped ? IS_DROPPED : 0) | (kind == NAME_STATE ? IS_STATE : 0);
}

static bool matches_across_frames(struct rewriter *rewriter, const struct patterns *patterns,
                                  struct path path)
{
	VEC_EACH (pattern, &patterns->list) {
		if (!pattern->spans_frames)
			continue;
		buffer_truncate(&rewriter->text, 0);
		for (uint32_t level = 0; level < path.depth; level++) {
			buffer_puts(&rewriter->text, level ? ";" : "");
			buffer_append(&rewriter->text,
			              interner_key(&rewriter->from->names, path.names[level]));
		}
		if (regex_matches(pattern->regex, buffer_string(&rewriter->text)))
			return true;
	}
	return false;
}

static bool is_chosen(struct rewriter *rewriter, struct path path)
{
	const struct filter *filter = rewriter->filter;
	unsigned roles = 0;
	for (uint32_t level = 0; level < path.depth; level++)
		roles |= rewriter->plans[path.names[level]].roles;
	if (roles & DROPS_STACK || (filter->focus.list.count && !(roles & IS_FOCUS)) ||
	    matches_across_frames(rewriter, &filter->drop, path))
		return false;
	return !filter->keep.list.count || roles & KEEPS_STACK ||
	       matches_across_frames(rewriter, &filter->keep, path);
}

static bool joins_number(char c)
{
	return c && strchr("-_/:#. ", c);
}

/* "worker-3" and "worker3" become "worker", and "pool-1-thread-2" becomes "pool-thread". */
static void append_unnumbered(struct buffer *out, struct slice name)
{
	for (size_t at = 0; at < name.length;) {
		size_t end = at;
		while (end < name.length && isdigit((unsigned char)name.data[end]))
			end++;
		bool is_serial =
			end > at && at > 0 && (end == name.length || joins_number(name.data[end]));
		end = MAX(end, at + 1);
		if (!is_serial)
			buffer_append(out, (struct slice){name.data + at, end - at});
		while (is_serial && out->length > 1 && joins_number(out->data[out->length - 1]))
			buffer_truncate(out, out->length - 1);
		at = end;
	}
}

static void append_masked(struct buffer *out, struct slice name)
{
	while (name.length) {
		size_t end = slice_starts_with(name, "0x") ? 2 : 0;
		while (end && end < name.length && isxdigit((unsigned char)name.data[end]))
			end++;
		buffer_append(out, end > 2 ? slice_of("0x...") : (struct slice){name.data, 1});
		name = slice_from(name, end > 2 ? end : 1);
	}
}

static uint32_t rename_frame(struct rewriter *rewriter, uint32_t id, bool is_root)
{
	optional_id *renamed = &rewriter->plans[id].renamed[is_root];
	if (holds_id(*renamed))
		return id_in(*renamed);

	SCOPED(buffer) masked = {0};
	SCOPED(buffer) unnumbered = {0};
	SCOPED(buffer) room = {0};
	struct slice name = renames_apply(&rewriter->filter->renames,
	                                  interner_key(&rewriter->from->names, id), &room);
	if (rewriter->filter->masks_hex) {
		append_masked(&masked, name);
		name = buffer_slice(&masked);
	}
	if (rewriter->filter->merges_threads && is_root) {
		append_unnumbered(&unnumbered, name);
		name = buffer_slice(&unnumbered);
	}
	*renamed = optional_of(profile_name(&rewriter->to, name));
	return id_in(*renamed);
}

/* The depth that is left once a cycle that has just been repeated is taken off. */
static size_t without_repeat(const uint32_t *names, size_t depth)
{
	for (size_t cycle = 1; cycle <= LONGEST_CYCLE && 2 * cycle <= depth; cycle++) {
		const uint32_t *last = names + depth - cycle;
		if (*last == *(last - cycle) &&
		    memcmp(last, last - cycle, cycle * sizeof *last) == 0)
			return depth - cycle;
	}
	return depth;
}

static struct path rewrite(struct rewriter *rewriter, struct path path)
{
	const struct filter *filter = rewriter->filter;
	bool is_outside = filter->focus.list.count > 0, is_pruned = false;
	rewriter->names.count = 0;
	for (uint32_t level = 0; level < path.depth; level++) {
		unsigned roles = rewriter->plans[path.names[level]].roles;
		is_outside &= !(roles & IS_FOCUS);
		if (is_outside || (is_pruned && !(roles & IS_STATE)))
			continue;
		is_pruned |= (roles & IS_PRUNED) != 0;
		if (roles & IS_DROPPED)
			continue;
		vec_push(&rewriter->names, rename_frame(rewriter, path.names[level], level == 0));
		if (filter->collapses_recursion)
			rewriter->names.count =
				without_repeat(rewriter->names.items, rewriter->names.count);
	}
	if (!rewriter->names.count)
		vec_push(&rewriter->names, profile_name(&rewriter->to, slice_of("[dropped]")));
	return (struct path){rewriter->names.items, rewriter->names.count};
}

static bool changes_nothing(const struct filter *filter, const struct profile *profile)
{
	SCOPED(buffer) room = {0};
	VEC_EACH (name, &profile->names.keys)
		if (!slice_equals(*name, renames_apply(&filter->renames, *name, &room)))
			return false;
	return !filter->keep.list.count && !filter->drop.list.count && !filter->focus.list.count &&
	       !filter->prune.list.count && !filter->drop_frames.list.count &&
	       !filter->drops_kernel && !filter->drops_states && !filter->merges_threads &&
	       !filter->masks_hex && !filter->collapses_recursion;
}

void filter_apply(const struct filter *filter, struct profile *profile)
{
	if (changes_nothing(filter, profile))
		return;

	SCOPED(rewriter) rewriter = {.filter = filter, .from = profile};
	rewriter.plans = NEW_ARRAY(struct name_plan, interner_count(&profile->names));
	for (uint32_t id = 0; id < interner_count(&profile->names); id++)
		rewriter.plans[id].roles = roles_of(filter, interner_key(&profile->names, id));
	for (uint32_t id = 0; id < profile_path_count(profile); id++) {
		struct path path = profile_path(profile, id);
		if (is_chosen(&rewriter, path))
			profile_add_weights(&rewriter.to, rewrite(&rewriter, path),
			                    profile->weights.items[id]);
	}

	struct profile result = rewriter.to;
	result.is_differential = profile->is_differential;
	result.unit = MOVE(profile->unit);
	rewriter.to = *profile;
	*profile = result;
}

struct error *profile_scale(struct profile *profile, weight factor)
{
	struct profile_weights total = profile_total(profile);
	for (int column = 0; column < COLUMN_COUNT; column++) {
		if (weight_scale(total.of[column], factor, WEIGHT_ONE) > WEIGHT_MAX)
			return error_new("the scaled total overflows 64 bits");
		VEC_EACH (weights, &profile->weights)
			weights->of[column] = weight_scale(weights->of[column], factor, WEIGHT_ONE);
		VEC_EACH (line, &profile->lines)
			line->weights.of[column] =
				weight_scale(line->weights.of[column], factor, WEIGHT_ONE);
	}
	return NULL;
}
