/*
 * A line is a run of tokens: "name;" for each frame but the last, which is "name ". Tokens are
 * ranked once, and lines are sorted by those ranks, one level at a time. Ranks cannot decide
 * where a count meets a name that contains a space, as in "a 5" and "a 7;b 1". So tokens that
 * begin with a last token share its key, and lines that tie there are compared as bytes.
 */
#include "line_order.h"

#include "base/parallel.h"

/* The low bit of a key: a tie must be settled by bytes. */
enum { NEEDS_BYTES = 1 };

/* Two threads share the groups once none has more than this part of the lines. */
enum { SHARED_PART = 8, FEWEST_SHARED_LINES = 20000 };

struct token {
	struct slice text;
	uint32_t id; /* twice the name's, plus one for a last frame */
};

/* Lines that agree on the levels before `level`. */
struct group {
	struct folded_line *lines;
	size_t count;
	uint32_t level;
	bool has_keys;
};

static int compare_tokens(const void *a, const void *b)
{
	return slice_compare(((const struct token *)a)->text, ((const struct token *)b)->text);
}

static bool begins_with(struct slice text, struct slice prefix)
{
	return text.length >= prefix.length && memcmp(text.data, prefix.data, prefix.length) == 0;
}

/* Keys by token id. The caller frees them. */
static uint32_t *rank_tokens(const struct interner *names)
{
	SCOPED(arena) arena = {0};
	AUTO_VEC VEC(struct token) tokens = {0};
	for (uint32_t id = 0; id < 2 * interner_count(names); id++) {
		struct slice name = interner_key(names, id / 2);
		char *text = arena_copy(&arena, name);
		text[name.length] = id % 2 ? ' ' : ';';
		vec_push(&tokens, (struct token){{text, name.length + 1}, id});
	}
	vec_sort(&tokens, compare_tokens);

	uint32_t *keys = NEW_ARRAY(uint32_t, tokens.count), rank = 0;
	const struct token *leader = NULL;
	VEC_EACH (token, &tokens) {
		if (!leader || leader->id % 2 == 0 || !begins_with(token->text, leader->text)) {
			leader = token;
			rank++;
		}
		keys[token->id] = 2 * rank + (leader->id % 2 ? NEEDS_BYTES : 0);
	}
	return keys;
}

/* Yields a line's text in fragments: a name, a semicolon, a name, ..., the counts. */
struct speller {
	const struct folded_line *line;
	uint32_t next;
	struct slice fragment;
};

static bool has_text(struct speller *speller, const struct interner *names)
{
	const struct folded_line *line = speller->line;
	while (!speller->fragment.length && speller->next < 2 * line->depth) {
		uint32_t at = speller->next++;
		if (at % 2 == 0)
			speller->fragment = interner_key(names, line->names[at / 2]);
		else
			speller->fragment = slice_of(at + 1 < 2 * line->depth ? ";" : line->counts);
	}
	return speller->fragment.length > 0;
}

struct tie {
	const struct interner *names;
	uint32_t level;
};

static int compare_spelling(const void *first, const void *second, void *context)
{
	const struct tie *tie = context;
	struct speller a = {.line = first, .next = 2 * tie->level};
	struct speller b = {.line = second, .next = 2 * tie->level};
	for (;;) {
		bool has_a = has_text(&a, tie->names), has_b = has_text(&b, tie->names);
		if (!has_a || !has_b)
			return has_a - has_b;
		size_t length = MIN(a.fragment.length, b.fragment.length);
		int order = memcmp(a.fragment.data, b.fragment.data, length);
		if (order)
			return order;
		a.fragment = slice_from(a.fragment, length);
		b.fragment = slice_from(b.fragment, length);
	}
}

static void load_keys(struct group group, const uint32_t *keys)
{
	for (struct folded_line *line = group.lines; line != group.lines + group.count; line++)
		line->key = keys[2 * line->names[group.level] + (group.level + 1 == line->depth)];
}

/* Moves the lines with keys below `limit` to the front, without branching on the keys. */
static size_t partition(struct folded_line *lines, size_t count, uint32_t limit)
{
	size_t below = 0;
	for (size_t i = 0; i < count; i++) {
		struct folded_line line = lines[i];
		lines[i] = lines[below];
		lines[below] = line;
		below += line.key < limit;
	}
	return below;
}

struct UNSHARED sorter {
	const struct interner *names;
	const uint32_t *keys;
	VEC(struct group) pending;
	size_t line_count; /* that it was given */
	uint64_t scatter;  /* scattered pivots keep sorted input from taking quadratic time */
};

static void sorter_deinit(struct sorter *sorter)
{
	vec_deinit(&sorter->pending);
}

static void leave_pending(struct sorter *sorter, struct group group)
{
	if (group.count > 1)
		vec_push(&sorter->pending, group);
}

static void split_group(struct sorter *sorter, struct group group)
{
	if (!group.has_keys)
		load_keys(group, sorter->keys);
	sorter->scatter += 0x9e3779b97f4a7c15;
	uint32_t pivot = group.lines[(sorter->scatter >> 32) * group.count >> 32].key;
	size_t end = partition(group.lines, group.count, pivot + 1);
	size_t start = partition(group.lines, end, pivot);

	leave_pending(sorter, (struct group){group.lines, start, group.level, true});
	leave_pending(sorter,
	              (struct group){group.lines + end, group.count - end, group.level, true});
	if (!(pivot & NEEDS_BYTES))
		leave_pending(sorter, (struct group){group.lines + start, end - start,
		                                     group.level + 1, false});
	else if (end - start > 1)
		qsort_r(group.lines + start, end - start, sizeof *group.lines, compare_spelling,
		        &(struct tie){sorter->names, group.level});
}

static void *sort_pending(void *argument)
{
	struct sorter *sorter = argument;
	while (sorter->pending.count)
		split_group(sorter, sorter->pending.items[--sorter->pending.count]);
	return NULL;
}

static void sort_in_parallel(struct sorter *whole)
{
	SCOPED(sorter) first = {.names = whole->names, .keys = whole->keys};
	SCOPED(sorter) second = first;
	while (whole->pending.count) {
		struct group group = whole->pending.items[--whole->pending.count];
		if (group.count > whole->line_count / SHARED_PART) {
			split_group(whole, group);
			continue;
		}
		struct sorter *idler = first.line_count < second.line_count ? &first : &second;
		leave_pending(idler, group);
		idler->line_count += group.count;
	}
	run_in_parallel(sort_pending, (void *[]){&first, &second}, 2);
}

void sort_folded_lines(struct folded_line *lines, size_t count, const struct interner *names)
{
	AUTO_FREE uint32_t *keys = rank_tokens(names);
	SCOPED(sorter) sorter = {.names = names, .keys = keys, .line_count = count};
	leave_pending(&sorter, (struct group){lines, count, 0, false});
	if (count < FEWEST_SHARED_LINES)
		sort_pending(&sorter);
	else
		sort_in_parallel(&sorter);
}
