/* Whatever is read as pprof has stacks of names that exist. */
#include "parsers/pprof.h"

#include <assert.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct slice bytes = {(const char *)data, size};
	OWNED(input) input = input_from_memory("fuzz", bytes);
	SCOPED(profile) profile = {0};
	error_destroy(pprof_read(input, looks_like_pprof(bytes) ? NULL : "samples", &profile));
	for (uint32_t id = 0; id < profile_path_count(&profile); id++) {
		struct path path = profile_path(&profile, id);
		assert(path.depth);
		for (uint32_t level = 0; level < path.depth; level++)
			assert(interner_key(&profile.names, path.names[level]).length);
	}
	return 0;
}
