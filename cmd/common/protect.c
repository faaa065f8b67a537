#include "protect.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"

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

static bool is_within(const char *real_path, const char *directory)
{
	AUTO_FREE char *real_directory = realpath(directory, NULL);
	size_t length = real_directory ? strlen(real_directory) : 0;
	return length && strncmp(real_path, real_directory, length) == 0 &&
	       real_path[length] == '/';
}

static struct error *protect(const struct existing_output *output, const char *path)
{
	struct stat input;
	if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(path, &input)) != 0)
		return NULL;
	if (input.st_dev == output->status.st_dev && input.st_ino == output->status.st_ino)
		return error_new("%s: the output would replace the input", output->path);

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

struct error *protect_inputs(const char *output_path, const struct string_list *captures,
                             const struct option_group *groups)
{
	struct existing_output output = {.path = output_path};
	if (!output.path || strcmp(output.path, "-") == 0 ||
	    stat(output.path, &output.status) != 0 || !S_ISREG(output.status.st_mode))
		return NULL;
	AUTO_FREE char *real_path = realpath(output.path, NULL);
	output.real_path = real_path ?: output.path;

	if (captures)
		VEC_EACH (operand, &captures->strings)
			TRY(protect(&output, *operand));
	for (const struct option_group *group = groups; group && group->specs; group++) {
		for (const struct option_spec *spec = group->specs; spec->name; spec++) {
			const char *const *value =
				(const void *)((const char *)group->settings + spec->offset);
			if (names_an_input(spec) && *value)
				TRY(protect(&output, *value));
		}
	}
	return NULL;
}
