/* Whatever the reader accepts must keep its total in every report, and be written in order. */
#include <assert.h>

#include "folded/comparison.h"
#include "folded/filter.h"
#include "folded/rank.h"
#include "fuzz.h"
#include "parsers/folded.h"
#include "render/exports.h"
#include "render/folded.h"
#include "render/profile_tables.h"

static bool read_profile(struct slice text, struct profile *profile)
{
	OWNED(input) input = input_from_memory("fuzz", text);
	SCOPED(findings) findings = {0};
	struct error *error = folded_read(input, (struct folded_choices){0}, profile, &findings);
	bool is_usable = !error && profile_path_count(profile);
	error_destroy(error);
	return is_usable;
}

static void check_sorted(struct slice text)
{
	for (struct slice previous = slice_of(""); text.length;) {
		struct slice line = slice_split(&text, '\n');
		assert(slice_compare(previous, line) <= 0);
		previous = line;
	}
}

static void write_folded(const struct profile *profile)
{
	AUTO_FREE char *text = NULL;
	size_t length = 0;
	FILE *out = open_memstream(&text, &length);
	folded_write(out, profile, FOLDED_EXACT);
	fclose(out);
	check_sorted((struct slice){text, length});
}

static void rewrite(struct profile *profile)
{
	static const struct filter filter = {.drops_kernel = true,
	                                     .merges_threads = true,
	                                     .masks_hex = true,
	                                     .collapses_recursion = true};
	weight total = profile_total(profile).of[COLUMN_AFTER];
	filter_apply(&filter, profile);
	assert(profile_total(profile).of[COLUMN_AFTER] == total);
}

static void rank_and_export(FILE *out, const struct profile *profile)
{
	SCOPED(ranking) ranking = {0};
	rank_frames(profile, &ranking);
	weight self = 0;
	VEC_EACH (frame, &ranking.frames)
		self += frame->of[MEASURE_SELF];
	assert(self == profile_total(profile).of[COLUMN_AFTER]);
	ranking_write(out, &ranking, TABLE_TEXT, SIZE_MAX);

	SCOPED(findings) findings = {0};
	error_destroy(pprof_write(out, profile, &findings));
	speedscope_write(out, profile);
}

static void compare(FILE *out, struct profile *profile)
{
	SCOPED(comparison) comparison = {0};
	comparison_add(&comparison, COLUMN_AFTER, profile);
	comparison_average(&comparison);
	SCOPED(changes) changes = {0};
	comparison_list_changes(&comparison, &changes);
	signed_weight explained = 0;
	VEC_EACH (frame, &changes.frames)
		explained += change_delta(&frame->explained);
	assert(explained == change_delta(&changes.all));
	changes_write(out, &changes, TABLE_TEXT, SIZE_MAX);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(profile) profile = {0};
	if (!read_profile((struct slice){(const char *)data, size}, &profile))
		return 0;

	FILE *out = fopen("/dev/null", "we");
	write_folded(&profile);
	rank_and_export(out, &profile);
	rewrite(&profile);
	if (profile.is_differential)
		compare(out, &profile);
	fclose(out);
	return 0;
}
