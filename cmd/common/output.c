#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/text.h"
#include "parsers/input.h"

enum { MAX_LINKS = 40 };

static const char *volatile unfinished_file;

static mode_t new_file_mode(void)
{
	mode_t mask = umask(0);
	umask(mask);
	return 0666 & ~mask;
}

/* A path in the same directory as `path`. The caller frees it. */
static char *beside(const char *path, const char *name)
{
	return string_format("%.*s%s", (int)(basename(path) - path), path, name);
}

/* /dev/stdout and /dev/fd/N lead to such a link, which stands for a file that is open already. */
static bool is_descriptor_link(const char *link)
{
	AUTO_FREE char *directory = beside(link, ".");
	struct statfs system;
	return statfs(directory, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* Unlike realpath(), it also follows a link to a file that does not exist yet. */
static char *follow_links(const char *path, bool *is_descriptor)
{
	char *current = string_copy(slice_of(path)), target[PATH_MAX];
	for (int i = 0; i < MAX_LINKS; i++) {
		ssize_t length = readlink(current, target, sizeof target - 1);
		*is_descriptor = length >= 0 && is_descriptor_link(current);
		if (length < 0 || *is_descriptor)
			break;
		target[length] = '\0';
		AUTO_FREE char *link = current;
		current = target[0] == '/' ? string_copy(slice_of(target)) : beside(link, target);
	}
	return current;
}

/* Our own descriptor keeps its position, which the shell may share with other commands. */
static FILE *open_descriptor(const char *link, const struct stat *status)
{
	uint64_t number;
	struct stat own;
	if (parse_decimal(slice_of(basename(link)), &number) && number <= INT_MAX &&
	    fstat((int)number, &own) == 0 && own.st_dev == status->st_dev &&
	    own.st_ino == status->st_ino)
		return fdopen(fcntl((int)number, F_DUPFD_CLOEXEC, 0), "w");
	return fopen(link, "ae");
}

/* `old` is NULL for a new file. Fails if the replacement could not have the old file's owner. */
static FILE *open_replacement(struct output *output, const struct stat *old)
{
	output->temporary = beside(output->target, ".offcpu-XXXXXX");
	int fd = mkostemp(output->temporary, O_CLOEXEC);
	if (fd >= 0) {
		unfinished_file = output->temporary;
		if (!old || fchown(fd, old->st_uid, old->st_gid) == 0) {
			fchmod(fd, old ? old->st_mode & 0777 : new_file_mode());
			return fdopen(fd, "w");
		}
		close(fd);
		output_abandon();
	}
	free(MOVE(output->temporary));
	return NULL;
}

/* For a file that we may write but not replace: the result is copied into it at the end. */
static FILE *open_draft(struct output *output)
{
	int fd = open_temporary_file();
	output->is_draft = true;
	return fd < 0 ? NULL : fdopen(fd, "w");
}

struct error *output_open(struct output *output, const char *path)
{
	if (!path || strcmp(path, "-") == 0) {
		*output = (struct output){.stream = stdout, .name = "standard output"};
		return NULL;
	}

	bool is_descriptor;
	struct stat status;
	output->name = path;
	output->target = follow_links(path, &is_descriptor);
	if (stat(path, &status) != 0)
		output->stream = errno == ENOENT ? open_replacement(output, NULL) : NULL;
	else if (is_descriptor)
		output->stream = open_descriptor(output->target, &status);
	else if (!S_ISREG(status.st_mode))
		output->stream = fopen(path, "we");
	else if (access(path, W_OK) == 0)
		output->stream = open_replacement(output, &status) ?: open_draft(output);
	return output->stream ? NULL : error_errno("%s: cannot write it", path);
}

/* The room is reserved first, so that a full disk leaves the old content. */
static bool copy_draft(int draft, const char *path)
{
	off_t size = lseek(draft, 0, SEEK_END), done = 0;
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	bool is_copied =
		!size || fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) == 0 || errno == EOPNOTSUPP;
	while (is_copied && done < size)
		is_copied = sendfile(fd, draft, &done, size - done) > 0;
	is_copied = is_copied && ftruncate(fd, size) == 0;
	return close(fd) == 0 && is_copied;
}

struct error *output_commit(struct output *output)
{
	bool has_failed = fflush(output->stream) != 0 || ferror(output->stream) ||
	                  (output->is_draft && !copy_draft(fileno(output->stream), output->target));
	if (!has_failed && output->stream != stdout)
		has_failed = fclose(MOVE(output->stream)) != 0;
	if (has_failed || (output->temporary && rename(output->temporary, output->target) != 0))
		return error_errno("%s: cannot write it", output->name);
	unfinished_file = NULL;
	return NULL;
}

void output_abandon(void)
{
	if (unfinished_file)
		unlink(unfinished_file);
	unfinished_file = NULL;
}

void output_deinit(struct output *output)
{
	if (output->stream && output->stream != stdout)
		fclose(output->stream);
	output_abandon();
	free(output->temporary);
	free(output->target);
}
