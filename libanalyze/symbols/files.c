#include "files.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "parsers/input.h"

enum { CHUNK = 1 << 16, LARGEST_TEXT = 1 << 30 };

int open_regular(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return -1;
	input_note_open(&status);
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

bool read_regular(const char *path, struct buffer *content)
{
	int fd = open_regular(path);
	if (fd < 0)
		return false;
	char chunk[CHUNK];
	ssize_t count;
	while ((count = read(fd, chunk, sizeof chunk)) > 0 && content->length < LARGEST_TEXT)
		buffer_append(content, (struct slice){chunk, (size_t)count});
	close(fd);
	return count == 0;
}

struct error *read_named(const char *path, struct buffer *content)
{
	OWNED(input) input = NULL;
	TRY(input_open(path, NULL, &input));
	for (;;) {
		struct slice window;
		TRY(input_peek(input, CHUNK, &window));
		if (!window.length)
			break;
		if (content->length + window.length > LARGEST_TEXT)
			return error_new("%s: is over 1 GiB, too large for a symbol file", path);
		buffer_append(content, window);
		input_consume(input, window.length);
	}
	return input_damage(input) ? error_new("%s: %s", path, input_damage(input)) : NULL;
}

char *path_within(const char *root, const char *path)
{
	struct buffer joined = {0};
	buffer_puts(&joined, root);
	size_t floor = joined.length;
	for (struct slice rest = slice_of(path); rest.length;) {
		struct slice name = slice_split(&rest, '/');
		if (slice_is(name, "..") && joined.length > floor)
			buffer_truncate(&joined, strrchr(joined.data, '/') - joined.data);
		else if (name.length && !slice_is(name, ".") && !slice_is(name, ".."))
			buffer_printf(&joined, "/%.*s", SLICE_ARGS(name));
	}
	return buffer_take(&joined);
}

struct error *check_directory(const char *option, const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return error_errno("%s %s", option, path);
	if (!S_ISDIR(status.st_mode))
		return error_new("%s %s: is not a directory; if it is an archive, unpack it first",
		                 option, path);
	return NULL;
}

struct build_id_text build_id_format(const struct build_id *id)
{
	struct build_id_text hex = {""};
	for (size_t i = 0; i < id->length; i++)
		snprintf(hex.text + 2 * i, 3, "%02x", id->bytes[i]);
	return hex;
}

struct build_id build_id_from(struct slice bytes)
{
	struct build_id id = {.length = (uint8_t)MIN(bytes.length, MAX_BUILD_ID_LENGTH)};
	memcpy(id.bytes, bytes.data, id.length);
	return id;
}

bool build_id_equals(const struct build_id *a, const struct build_id *b)
{
	for (size_t i = 0; i < MAX(a->length, b->length); i++)
		if ((i < a->length ? a->bytes[i] : 0) != (i < b->length ? b->bytes[i] : 0))
			return false;
	return a->length && b->length;
}
