#include "parsers/capture.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "parsers/input_kind.h"

static bool is_directory(const char *path)
{
	struct stat status;
	return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static uint64_t modification_time(const char *path)
{
	struct stat status;
	int result = strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status);
	if (result != 0 || !S_ISREG(status.st_mode) || status.st_mtim.tv_sec <= 0)
		return 0;
	/* Archives and scp keep whole seconds only. */
	return status.st_mtim.tv_sec * NS_PER_S + ((uint64_t)status.st_mtim.tv_nsec ?: NS_PER_S);
}

static struct error *open_by_kind(const char *path, const struct capture_settings *settings,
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
	if (kind == INPUT_FTRACE || kind == INPUT_HTML)
		return ftrace_open(MOVE(input), kind == INPUT_HTML, settings, ret);
	if (kind == INPUT_TRACE_DAT)
		return trace_dat_open(MOVE(input), settings, ret);
	return input_wrong_kind(input, kind, "a capture");
}

struct error *capture_open(const char *path, const struct capture_settings *settings,
                           struct capture **ret)
{
	TRY(open_by_kind(path, settings, ret));
	(*ret)->info.written_at = modification_time(path);
	return NULL;
}
