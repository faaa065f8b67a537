#include "protect.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "parsers/input_kind.h"
#include "symbols/settings.h"

struct existing_output {
	const char *path;
	struct stat status;
	const char *real_path;
};

static bool is_elf(const char *path)
{
	char magic[4] = "";
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool matches = fd >= 0 && read(fd, magic, sizeof magic) == sizeof magic &&
	               memcmp(magic, "\177ELF", sizeof magic) == 0;
	if (fd >= 0)
		close(fd);
	return matches;
}

/* Of a --threads or --kcore recording, a pack or a tree of symbols. Results may lie beside these.
 */
static bool could_be_member(const char *path)
{
	static const char *const patterns[] = {
		"data",      "data.[0-9]*", "kallsyms",    "modules",
		"pack.json", "perf-*.map",  "*-kallsyms*", "*-perf-*.map",
	};
	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (fnmatch(patterns[i], basename(path), 0) == 0)
			return true;
	return is_elf(path);
}

static bool is_capture(const char *path)
{
	OWNED(input) input = NULL;
	enum input_kind kind = INPUT_EMPTY;
	error_destroy(input_open(path, NULL, &input) ?: input_identify(input, &kind));
	return kind == INPUT_PERF_DATA || kind == INPUT_PERF_SCRIPT || kind == INPUT_FTRACE ||
	       kind == INPUT_TRACE_DAT;
}

/* Whether it is one of the files that trace-record leaves beside a capture. */
static bool belongs_to_capture(const char *path)
{
	const char *suffix = strrchr(path, '.');
	if (!suffix ||
	    (strcmp(suffix, KALLSYMS_SUFFIX) != 0 && strcmp(suffix, SNAPSHOT_SUFFIX) != 0))
		return false;
	AUTO_FREE char *capture = string_copy(slice_between(path, suffix));
	return access(capture, F_OK) == 0;
}

static bool is_within(const char *real_path, const char *directory)
{
	AUTO_FREE char *real_directory = realpath(directory, NULL);
	size_t length = real_directory ? strlen(real_directory) : 0;
	return length && strncmp(real_path, real_directory, length) == 0 &&
	       real_path[length] == '/';
}

static bool is_output(const struct existing_output *output, const char *path)
{
	struct stat input;
	return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(path, &input)) == 0 &&
	       input.st_dev == output->status.st_dev && input.st_ino == output->status.st_ino;
}

static struct error *protect(const struct existing_output *output, const char *path)
{
	if (is_output(output, path))
		return error_new("%s: the output would replace the input", output->path);

	struct stat input;
	if (stat(path, &input) != 0)
		return NULL;
	/* A recording's file `data` brings in those beside it. */
	bool has_siblings = !S_ISDIR(input.st_mode) && strcmp(basename(path), "data") == 0;
	AUTO_FREE char *directory = string_format("%.*s.", (int)(basename(path) - path), path);
	if ((has_siblings || S_ISDIR(input.st_mode)) &&
	    is_within(output->real_path, has_siblings ? directory : path) &&
	    could_be_member(output->real_path))
		return error_new("%s: the output would replace the input, as it is a part of %s",
		                 output->path, path);
	return NULL;
}

static bool names_an_input(const struct option_spec *spec)
{
	return spec->parse == option_string &&
	       (strcmp(spec->argument, "FILE") == 0 || strcmp(spec->argument, "DIR") == 0 ||
	        strcmp(spec->argument, "CAPTURE") == 0);
}

struct error *protect_inputs(const char *output_path, const struct string_list *operands,
                             bool guards_operands, const struct option_group *groups)
{
	struct existing_output output = {.path = output_path};
	if (!output.path || strcmp(output.path, "-") == 0 ||
	    stat(output.path, &output.status) != 0 || !S_ISREG(output.status.st_mode))
		return NULL;
	AUTO_FREE char *real_path = realpath(output.path, NULL);
	output.real_path = real_path ?: output.path;

	bool is_rewritten = false;
	VEC_EACH (operand, &operands->strings) {
		if (guards_operands)
			TRY(protect(&output, *operand));
		is_rewritten |= is_output(&output, *operand);
	}
	for (const struct option_group *group = groups; group && group->specs; group++) {
		for (const struct option_spec *spec = group->specs; spec->name; spec++) {
			const char *const *value =
				(const void *)((const char *)group->settings + spec->offset);
			if (names_an_input(spec) && *value)
				TRY(protect(&output, *value));
		}
	}
	if (is_capture(output.path) || belongs_to_capture(output.real_path))
		return error_new("%s: the output would replace a capture, or a part of one; -o "
		                 "names the file to write",
		                 output.path);
	if (!is_rewritten)
		input_watch(&output.status);
	return NULL;
}

struct error *protect_files_read(const char *output_path)
{
	return input_read_watched() ? error_new("%s: the output would replace the input, as this "
	                                        "command reads that file",
	                                        output_path)
	                            : NULL;
}
