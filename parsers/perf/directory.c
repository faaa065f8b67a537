#include "directory.h"

#include <dirent.h>
#include <unistd.h>

#include "base/text.h"

struct error *directory_open_header(const char *directory, struct progress *progress,
                                    struct input **ret)
{
	const char *separator = slice_ends_with(slice_of(directory), "/") ? "" : "/";
	AUTO_FREE char *path = string_format("%s%sdata", directory, separator);
	if (access(path, F_OK) != 0)
		return error_new("%s: is a directory, and not one from perf record --threads, "
		                 "which has a file named data",
		                 directory);
	return input_open(path, progress, ret);
}

/* One more than the highest N among the files named data.N. */
static uint64_t count_files(const char *directory)
{
	uint64_t count = 0, number;
	DIR *listing = opendir(directory);
	if (!listing)
		return 0;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		struct slice name = slice_of(entry->d_name);
		if (slice_is(slice_split(&name, '.'), "data") && parse_decimal(name, &number) &&
		    number < MAX_CPUS)
			count = MAX(count, number + 1);
	}
	closedir(listing);
	return count;
}

struct error *directory_add_files(const char *header_path, struct progress *progress,
                                  struct scanner *scanner)
{
	const char *slash = strrchr(header_path, '/');
	const char *name = slash ? slash + 1 : header_path;
	if (strcmp(name, "data") != 0)
		return NULL;
	AUTO_FREE char *directory =
		string_format("%.*s.", SLICE_ARGS(slice_between(header_path, name)));
	for (unsigned i = 0, count = count_files(directory); i < count; i++) {
		AUTO_FREE char *path = string_format("%s.%u", header_path, i);
		struct input *input;
		TRY(input_open(path, NULL, &input));
		if (progress)
			progress->total += input_size(input);
		scanner_add_file(scanner, input, UINT64_MAX);
	}
	return NULL;
}
