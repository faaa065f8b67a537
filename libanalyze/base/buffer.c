#include "base/buffer.h"

#include <stdio.h>

void buffer_deinit(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){0};
}

/* Returns room for `extra` bytes and a NUL. */
static char *make_room(struct buffer *buffer, size_t extra)
{
	if (!buffer->data || buffer->capacity - buffer->length <= extra) {
		buffer->capacity = MAX(2 * buffer->capacity, buffer->length + extra + 1);
		buffer->data = reallocate(buffer->data, buffer->capacity, 1);
	}
	return buffer->data + buffer->length;
}

void buffer_append(struct buffer *buffer, struct slice bytes)
{
	char *end = make_room(buffer, bytes.length);
	if (bytes.length)
		memcpy(end, bytes.data, bytes.length);
	end[bytes.length] = '\0';
	buffer->length += bytes.length;
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list values)
{
	va_list again;
	va_copy(again, values);
	char *end = make_room(buffer, 0);
	size_t room = buffer->capacity - buffer->length;
	int length = vsnprintf(end, room, format, values);
	if (length < 0)
		memory_exhausted();
	if ((size_t)length >= room)
		vsnprintf(make_room(buffer, length), (size_t)length + 1, format, again);
	buffer->length += length;
	va_end(again);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	BUFFER_APPEND_ARGUMENTS(buffer, format);
}

void buffer_truncate(struct buffer *buffer, size_t length)
{
	if (length >= buffer->length)
		return;
	buffer->length = length;
	buffer->data[length] = '\0';
}

char *buffer_take(struct buffer *buffer)
{
	*make_room(buffer, 0) = '\0';
	char *string = buffer->data;
	*buffer = (struct buffer){0};
	return string;
}

char *string_format(const char *format, ...)
{
	struct buffer buffer = {0};
	BUFFER_APPEND_ARGUMENTS(&buffer, format);
	return buffer_take(&buffer);
}

char *string_copy(struct slice bytes)
{
	struct buffer buffer = {0};
	buffer_append(&buffer, bytes);
	return buffer_take(&buffer);
}
