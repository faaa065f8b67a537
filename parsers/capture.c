#include "parsers/capture.h"

#include <sys/stat.h>

#include "parsers/input_kind.h"

static bool is_directory(const char *path)
{
	struct stat status;
	return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

struct error *capture_open(const char *path, const struct capture_settings *settings,
                           struct capture **ret)
{
	if (is_directory(path))
		return perf_directory_open(path, settings, ret);

	OWNED(input) input = NULL;
	enum input_kind kind;
	TRY(input_open(path, settings->progress, &input));
	TRY(input_identify(input, &kind));
	if (kind == INPUT_PERF_DATA)
		return perf_data_open(MOVE(input), settings, ret);
	if (kind == INPUT_PERF_SCRIPT)
		return perf_script_open(MOVE(input), settings, ret);
	return input_wrong_kind(input, kind, "a capture");
}
