#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"

static const char *volatile unfinished_file;

static mode_t new_file_mode(void)
{
	mode_t mask = umask(0);
	umask(mask);
	return 0666 & ~mask;
}

static FILE *open_replacement(struct output *output, const char *path, mode_t mode)
{
	/* A symbolic link keeps pointing at the file. */
	output->target = realpath(path, NULL) ?: string_copy(slice_of(path));
	int directory_length = (int)(basename(output->target) - output->target);
	AUTO_FREE char *temporary =
		string_format("%.*s.offcpu-XXXXXX", directory_length, output->target);
	int fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return NULL;
	unfinished_file = output->temporary = MOVE(temporary);
	fchmod(fd, mode);
	return fdopen(fd, "w");
}

struct error *output_open(struct output *output, const char *path)
{
	struct stat status;
	if (!path || strcmp(path, "-") == 0) {
		*output = (struct output){.stream = stdout, .name = "standard output"};
		return NULL;
	}

	output->name = path;
	if (stat(path, &status) != 0)
		output->stream = open_replacement(output, path, new_file_mode());
	else if (!S_ISREG(status.st_mode))
		output->stream = fopen(path, "we");
	else if (access(path, W_OK) == 0)
		output->stream = open_replacement(output, path, status.st_mode & 0777);
	return output->stream ? NULL : error_errno("%s: cannot write it", path);
}

struct error *output_commit(struct output *output)
{
	bool has_failed = fflush(output->stream) != 0 || ferror(output->stream);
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
