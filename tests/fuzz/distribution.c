/* Whatever is read can be drawn, and its JSON reads back to the same JSON. */
#include "parsers/distribution.h"

#include <assert.h>

#include "fuzz.h"
#include "render/distribution.h"

/* NULL if `saved` is refused. The caller frees the result. */
static char *save_again(struct slice saved)
{
	OWNED(input) input = input_from_memory("fuzz", saved);
	SCOPED(distribution) distribution = {.of = QUANTITY_COUNT, .by = GROUPING_COUNT};
	struct error *error = distribution_read(input, &distribution);
	if (error) {
		error_destroy(error);
		return NULL;
	}
	distribution_sort(&distribution);

	FILE *nowhere = fopen("/dev/null", "w");
	distribution_write_text(nowhere, &distribution, SIZE_MAX);
	distribution_write_tsv(nowhere, &distribution);
	distribution_write_svg(nowhere, &distribution, SIZE_MAX, "");
	fclose(nowhere);

	char *json;
	size_t length;
	FILE *out = open_memstream(&json, &length);
	distribution_write_json(out, &distribution, NULL);
	fclose(out);
	return json;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *first = save_again((struct slice){(const char *)data, size});
	if (first) {
		AUTO_FREE char *second = save_again(slice_of(first));
		assert(second && strcmp(first, second) == 0);
	}
	return 0;
}
