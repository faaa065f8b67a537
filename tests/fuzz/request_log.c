/* Whatever is read as a log holds requests that end after they start, with labels that exist. */
#include "parsers/request_log.h"

#include <assert.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct log_choices choices[] = {{0},
	                                      {.columns = "pid,end,duration_ms,label"},
	                                      {.columns = "end=t,duration_us=d"},
	                                      {.pattern = "$pid [$end] ${took}ms $uri"}};
	for (size_t i = 0; i < COUNT_OF(choices); i++) {
		OWNED(input)
		input = input_from_memory("fuzz", (struct slice){(const char *)data, size});
		SCOPED(request_log) log = {0};
		error_destroy(request_log_read(input, choices[i], &log));
		VEC_EACH (request, &log.requests) {
			assert(request->start <= request->end);
			assert(request->label == NO_ID ||
			       request->label < interner_count(&log.labels));
		}
	}
	return 0;
}
