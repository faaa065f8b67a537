#include "parsers/input.h"

#include <archive.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/vec.h"
#include "gunzip.h"

enum { PIPE_SIZE = 1 << 20, RELEASE_STEP = 4 << 20, READ_STEP = 256 << 10 };

struct input {
	char *name;
	int fd;
	struct progress *progress;
	struct slice window;
	uint64_t offset; /* of the window */
	char *damage;

	struct archive *stream; /* NULL if the input is mapped */
	struct gunzip gunzip;   /* feeds `stream` */
	struct error *failure;  /* of `gunzip`, on its way through libarchive */
	bool is_drained;        /* libarchive has asked for more than there is */
	VEC(char) buffered;
	bool at_end;

	struct slice whole;
	void *mapping; /* NULL if `whole` is borrowed or empty */
	uint64_t released;

	uint64_t size;    /* of a seekable input */
	bool is_unmapped; /* seekable, but read from `fd` as a stream is */
	VEC(char *) parts;
};

static struct input *input_create(const char *name)
{
	struct input *input = NEW(struct input);
	input->name = string_copy(slice_of(name));
	input->fd = -1;
	input->window = input->whole = slice_of("");
	return input;
}

void input_destroy(struct input *input)
{
	if (!input)
		return;
	archive_read_free(input->stream);
	gunzip_deinit(&input->gunzip);
	error_destroy(input->failure);
	if (input->mapping)
		munmap(input->mapping, input->whole.length);
	if (input->fd >= 0)
		close(input->fd);
	vec_deinit(&input->buffered);
	VEC_EACH (part, &input->parts)
		free(*part);
	vec_deinit(&input->parts);
	free(input->damage);
	free(input->name);
	free(input);
}

struct input *input_from_memory(const char *name, struct slice bytes)
{
	struct input *input = input_create(name);
	input->window = input->whole = bytes;
	input->size = bytes.length;
	return input;
}

static void report_total(struct input *input, uint64_t total)
{
	if (input->progress) {
		input->progress->done = 0;
		input->progress->total = total;
		input->progress->is_analysing = false;
	}
}

static struct error *map_file(struct input *input)
{
	if (input->size) {
		void *mapping = mmap(NULL, input->size, PROT_READ, MAP_PRIVATE, input->fd, 0);
		if (mapping == MAP_FAILED && input->is_unmapped) {
			errno = 0;
			return error_new(
				"%s: a file of this kind must be mapped whole, and ulimit -v "
				"leaves no room for its %zu MB; raise the limit",
				input->name, (size_t)(input->size / 1000000));
		}
		if (mapping == MAP_FAILED)
			return error_errno("%s: cannot map it", input->name);
		input->mapping = mapping;
		input->whole = (struct slice){mapping, input->size};
	}
	/* A --threads directory may have more files than we may keep open. */
	close(input->fd);
	input->fd = -1;
	input->is_unmapped = false;
	input->window = input->whole;
	return NULL;
}

/* Takes over `fd`. Under `ulimit -v`, most of the addresses are left for the analysis. */
static struct error *use_file(struct input *input, int fd, size_t size)
{
	archive_read_free(MOVE(input->stream));
	gunzip_deinit(&input->gunzip);
	if (input->fd != fd)
		close(input->fd);
	input->fd = fd;
	input->size = size;
	input->window = slice_of("");
	input->at_end = false;
	report_total(input, size);
	struct rlimit limit;
	input->is_unmapped = getrlimit(RLIMIT_AS, &limit) == 0 && size > limit.rlim_cur / 8;
	return input->is_unmapped ? NULL : map_file(input);
}

struct error *input_from_file(const char *name, int fd, struct progress *progress,
                              struct input **ret)
{
	OWNED(input) input = input_create(name);
	input->fd = fd;
	input->progress = progress;
	TRY(use_file(input, fd, lseek(fd, 0, SEEK_END)));
	*ret = MOVE(input);
	return NULL;
}

static const char *stream_failure(struct input *input)
{
	const char *cause = archive_error_string(input->stream) ?: "the data makes no sense";
	if (archive_errno(input->stream) == ENOMEM || strstr(cause, "not enough memory"))
		memory_exhausted();
	return cause;
}

static la_ssize_t feed_stream(struct archive *stream, void *context, const void **data)
{
	struct input *input = context;
	struct slice block = slice_of("");
	input->failure = input->failure ?: gunzip_read(&input->gunzip, &block);
	input->is_drained = !block.length;
	*data = block.data;
	return (la_ssize_t)block.length;
}

/* A cut leaves what came before it good. Anything else may have spoilt what was delivered. */
static struct error *end_stream(struct input *input, bool has_failed)
{
	input->at_end = true;
	if (input->failure)
		return error_prefix(MOVE(input->failure), "%s", input->name);
	if (has_failed && !input->is_drained)
		return error_new("%s: the compressed data is damaged: %s", input->name,
		                 stream_failure(input));
	const char *damage = has_failed ? stream_failure(input) : input->gunzip.damage;
	input->damage = damage ? string_copy(slice_of(damage)) : NULL;
	return NULL;
}

static struct error *open_stream(struct input *input)
{
	input->stream = archive_read_new();
	if (!input->stream)
		memory_exhausted();
	archive_read_support_filter_gzip(input->stream);
	archive_read_support_filter_xz(input->stream);
	archive_read_support_filter_zstd(input->stream);
	archive_read_support_format_empty(input->stream);
	archive_read_support_format_raw(input->stream);

	struct archive_entry *entry;
	input->gunzip.fd = input->fd;
	int status = archive_read_open(input->stream, input, NULL, feed_stream, NULL);
	if (status == ARCHIVE_OK)
		status = archive_read_next_header(input->stream, &entry);
	if (status < ARCHIVE_WARN && !input->failure)
		return error_new("%s: cannot read it: %s", input->name, stream_failure(input));
	return status == ARCHIVE_EOF || input->failure ? end_stream(input, false) : NULL;
}

static struct {
	dev_t device;
	ino_t inode;
	_Atomic bool was_read;
} watched;

void input_watch(const struct stat *file)
{
	watched.device = file->st_dev;
	watched.inode = file->st_ino;
}

void input_note_open(const struct stat *file)
{
	if (file->st_ino && file->st_ino == watched.inode && file->st_dev == watched.device)
		watched.was_read = true;
}

bool input_read_watched(void)
{
	return watched.was_read;
}

struct error *input_open(const char *path, struct progress *progress, struct input **ret)
{
	bool is_stdin = strcmp(path, "-") == 0;
	OWNED(input) input = input_create(is_stdin ? "standard input" : path);
	input->progress = progress;
	input->fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);

	struct stat status;
	if (input->fd < 0 && errno == EACCES && stat(path, &status) == 0 && status.st_uid == 0)
		return error_new(
			"%s: only root may read it, as after sudo perf record; make it yours "
			"with sudo chown",
			input->name);
	if (input->fd < 0 || fstat(input->fd, &status) != 0)
		return error_errno("%s", input->name);
	if (S_ISDIR(status.st_mode))
		return error_new("%s: %s", input->name, strerror(EISDIR));
	input_note_open(&status);
	if (S_ISFIFO(status.st_mode))
		fcntl(input->fd, F_SETPIPE_SZ, PIPE_SIZE);

	/* Files under /proc claim to be empty, so they are read as streams. */
	bool can_map =
		S_ISREG(status.st_mode) && status.st_size && lseek(input->fd, 0, SEEK_CUR) == 0;
	report_total(input, can_map ? status.st_size : 0);
	TRY(open_stream(input));
	if (can_map && !input->gunzip.is_gzip &&
	    archive_filter_code(input->stream, 0) == ARCHIVE_FILTER_NONE)
		TRY(use_file(input, input->fd, status.st_size));
	*ret = MOVE(input);
	return NULL;
}

/* The block lasts until the next call, and is empty at the end. */
static struct error *read_block(struct input *input, struct slice *block)
{
	const void *data;
	size_t length;
	la_int64_t offset;
	*block = slice_of("");
	if (input->at_end)
		return NULL;

	int status = archive_read_data_block(input->stream, &data, &length, &offset);
	if (status != ARCHIVE_OK)
		return end_stream(input, status != ARCHIVE_EOF);

	uint64_t stored = input->gunzip.is_gzip
	                          ? input->gunzip.bytes_read - input->gunzip.stream.avail_in
	                          : (uint64_t)archive_filter_bytes(input->stream, -1);
	if (offset > EXPANSION_FLOOR && (uint64_t)offset / MAX_EXPANSION > stored)
		return error_new("%s: expands to more than %d times its size, which is the limit; "
		                 "if you trust it, decompress it first",
		                 input->name, MAX_EXPANSION);
	if (input->progress)
		input->progress->done = stored;
	*block = (struct slice){data, length};
	return NULL;
}

static struct error *refill(struct input *input, size_t wanted)
{
	if (input->window.length)
		memmove(input->buffered.items, input->window.data, input->window.length);
	input->buffered.count = input->window.length;

	while (input->buffered.count < wanted && !input->at_end) {
		struct slice block;
		TRY(read_block(input, &block));
		vec_reserve(&input->buffered, input->buffered.count + block.length);
		memcpy(input->buffered.items + input->buffered.count, block.data, block.length);
		input->buffered.count += block.length;
		input->window = (struct slice){input->buffered.items, input->buffered.count};
	}
	return NULL;
}

static struct error *refill_from_file(struct input *input, size_t wanted)
{
	vec_reserve(&input->buffered, wanted + READ_STEP);
	ssize_t length =
		pread(input->fd, input->buffered.items, wanted + READ_STEP, (off_t)input->offset);
	input->window = (struct slice){input->buffered.items, MAX(length, 0)};
	if (input->progress)
		input->progress->done = input->offset;
	return length < 0 ? error_errno("%s", input->name) : NULL;
}

struct error *input_peek(struct input *input, size_t wanted, struct slice *window)
{
	if (input->window.length < wanted && input->is_unmapped &&
	    input->offset + input->window.length < input->size)
		TRY(refill_from_file(input, wanted));
	if (input->window.length < wanted && input->stream && !input->at_end)
		TRY(refill(input, wanted));
	*window = input->window;
	return NULL;
}

void input_consume(struct input *input, size_t count)
{
	input->window = slice_from(input->window, MIN(count, input->window.length));
	input->offset += count;
}

void input_rewind(struct input *input)
{
	input_done_with(input, input->released, input->offset - input->released);
	input->window = input->whole;
	input->offset = input->released = 0;
}

static struct error *write_all(int fd, struct slice bytes)
{
	while (bytes.length) {
		ssize_t written = write(fd, bytes.data, bytes.length);
		if (written < 0)
			return error_errno("cannot write");
		bytes = slice_from(bytes, written);
	}
	return NULL;
}

static struct error *spool_into(struct input *input, int fd, const char *directory)
{
	for (struct slice block = input->window; block.length || !input->at_end;) {
		TRY(error_prefix(write_all(fd, block), "%s: spooling it to %s ($TMPDIR)",
		                 input->name, directory));
		TRY(read_block(input, &block));
	}
	return NULL;
}

const char *temporary_directory(void)
{
	const char *directory = getenv("TMPDIR");
	return directory && *directory ? directory : "/tmp";
}

int open_temporary_file(void)
{
	AUTO_FREE char *path = string_format("%s/offcpu-spool-XXXXXX", temporary_directory());
	int fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	return fd;
}

static struct error *spool(struct input *input)
{
	const char *directory = temporary_directory();
	int fd = open_temporary_file();
	if (fd < 0)
		return error_errno("%s: spooling it to %s ($TMPDIR)", input->name, directory);

	struct error *error = spool_into(input, fd, directory);
	if (!error)
		return use_file(input, fd, lseek(fd, 0, SEEK_END));
	close(fd);
	return error;
}

struct error *input_make_seekable(struct input *input)
{
	return input->stream ? spool(input) : NULL;
}

bool input_part(struct input *input, uint64_t offset, uint64_t length, struct slice *part)
{
	*part = slice_of("");
	if (offset > input->size || length > input->size - offset)
		return false;
	if (!input->is_unmapped) {
		*part = (struct slice){input->whole.data + offset, length};
		return true;
	}
	char *copy = reallocate(NULL, length, 1);
	vec_push(&input->parts, copy);
	*part = (struct slice){copy, length};
	return pread(input->fd, copy, length, (off_t)offset) == (ssize_t)length;
}

struct error *input_map(struct input *input, struct slice *whole)
{
	TRY(input_make_seekable(input));
	if (input->is_unmapped)
		TRY(map_file(input));
	*whole = input->whole;
	return NULL;
}

void input_done_with(struct input *input, uint64_t offset, uint64_t length)
{
	if (input->mapping && offset < input->whole.length)
		madvise((char *)input->mapping + offset, MIN(length, input->whole.length - offset),
		        MADV_DONTNEED);
}

void input_done_before(struct input *input, uint64_t offset)
{
	if (!input->mapping || offset < input->released + RELEASE_STEP)
		return;
	uint64_t end = MIN(offset, input->whole.length) / RELEASE_STEP * RELEASE_STEP;
	input_done_with(input, input->released, end - input->released);
	input->released = end;
	if (input->progress)
		input->progress->done = end;
}

const char *input_name(const struct input *input)
{
	return input->name;
}

uint64_t input_offset(const struct input *input)
{
	return input->offset;
}

uint64_t input_offset_of(const struct input *input, const char *byte)
{
	return byte - input->whole.data;
}

uint64_t input_size(const struct input *input)
{
	return input->size;
}

bool input_is_mapped(const struct input *input)
{
	return !input->stream && !input->is_unmapped;
}

const char *input_damage(const struct input *input)
{
	return input->damage;
}
