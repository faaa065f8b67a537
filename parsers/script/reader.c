#include "parsers/capture.h"

struct error *perf_script_open(struct input *input, const struct capture_settings *settings,
                               struct capture **ret)
{
	struct error *error = error_new("%s: cannot read perf script text yet", input_name(input));
	input_destroy(input);
	return error;
}
