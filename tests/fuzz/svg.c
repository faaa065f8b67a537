/* Whatever is read from a picture can be drawn, and that drawing reads back with the same totals.
 */
#include "parsers/svg.h"

#include <assert.h>

#include "fuzz.h"
#include "render/flame.h"

static bool read_picture(struct slice bytes, struct profile *profile)
{
	OWNED(input) input = input_from_memory("fuzz", bytes);
	SCOPED(findings) findings = {0};
	struct error *error = svg_read(input, profile, &findings);
	bool is_read = !error;
	error_destroy(error);
	return is_read;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	text_init();
	SCOPED(profile) profile = {0};
	if (!read_picture((struct slice){(const char *)data, size}, &profile))
		return 0;
	struct profile_weights total = profile_total(&profile);
	if (!total.of[COLUMN_BEFORE] && !total.of[COLUMN_AFTER])
		return 0;

	AUTO_FREE char *picture = NULL;
	size_t length;
	FILE *out = open_memstream(&picture, &length);
	flame_write(out, &profile,
	            &(struct flame_options){.is_reversed = size & 1,
	                                    .min_width = {.is_given = size & 2, .value = 100}});
	fclose(out);

	SCOPED(profile) again = {0};
	bool is_read = read_picture((struct slice){picture, length}, &again);
	struct profile_weights total_again = profile_total(&again);
	assert(is_read && memcmp(&total, &total_again, sizeof total) == 0);
	return 0;
}
