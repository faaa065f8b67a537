#include "draft.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "symbols/settings.h"

static const char *const suffixes[] = {"", KALLSYMS_SUFFIX, SNAPSHOT_SUFFIX};

struct error *draft_create(const char *output, char **draft)
{
	struct stat status;
	if (!*output || strcmp(output, "-") == 0)
		return error_usage("-o takes the name of a file");
	if (stat(output, &status) == 0 && !S_ISREG(status.st_mode))
		return error_new("%s: is not a regular file", output);
	AUTO_FREE char *path = string_format("%s.recording-XXXXXX", output);
	int file = mkostemp(path, O_CLOEXEC);
	if (file < 0)
		return error_errno("%s: cannot be written", output);
	close(file);
	*draft = MOVE(path);
	return NULL;
}

/* A file that the moved capture lacks must not be left over from the one that it replaces. */
static struct error *move_capture(const char *from, const char *to)
{
	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		AUTO_FREE char *source = string_format("%s%s", from, suffixes[i]);
		AUTO_FREE char *target = string_format("%s%s", to, suffixes[i]);
		if (rename(source, target) != 0 &&
		    (errno != ENOENT || (unlink(target) != 0 && errno != ENOENT)))
			return error_errno("%s: cannot be renamed to %s", source, target);
	}
	return NULL;
}

struct error *draft_publish(const char *draft, const char *output)
{
	/* Two recordings that end at once must not mix their files. */
	AUTO_FREE char *copy = string_copy(slice_of(output));
	int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	for (int tries = 0;
	     tries < 200 && flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; tries++)
		usleep(10000);

	AUTO_FREE char *older = string_format("%s.old", output);
	struct stat status;
	bool has_older = stat(output, &status) == 0 && status.st_size;
	struct error *error = has_older ? move_capture(output, older) : NULL;
	error = error ?: move_capture(draft, output);
	if (folder >= 0)
		close(folder);
	return error_prefix(error, "the capture stays in %s", draft);
}

void draft_discard(const char *draft)
{
	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		AUTO_FREE char *path = string_format("%s%s", draft, suffixes[i]);
		unlink(path);
	}
}
