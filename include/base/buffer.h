/* A growable string. A zeroed one is empty. */
#pragma once

#include <stdarg.h>

#include "base/memory.h"
#include "base/slice.h"

struct buffer {
	char *data; /* NUL-terminated once anything has been appended */
	size_t length, capacity;
};

void buffer_deinit(struct buffer *buffer);
void buffer_append(struct buffer *buffer, struct slice bytes);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list values) PRINTF(2, 0);
void buffer_truncate(struct buffer *buffer, size_t length);

/* The caller frees the result; the buffer is left empty. */
char *buffer_take(struct buffer *buffer) __attribute__((returns_nonnull));

static inline void buffer_puts(struct buffer *buffer, const char *string)
{
	buffer_append(buffer, slice_of(string));
}

static inline void buffer_putc(struct buffer *buffer, char c)
{
	buffer_append(buffer, (struct slice){&c, 1});
}

static inline const char *buffer_string(const struct buffer *buffer)
{
	return buffer->data ? buffer->data : "";
}

static inline struct slice buffer_slice(const struct buffer *buffer)
{
	return (struct slice){buffer_string(buffer), buffer->length};
}

/* The caller frees these. */
char *string_format(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));
char *string_copy(struct slice bytes) __attribute__((returns_nonnull));

/* In a function like printf, appends its formatted arguments. `format` is its last named one. */
#define BUFFER_APPEND_ARGUMENTS(buffer, format)                                                    \
	do {                                                                                       \
		va_list values_;                                                                   \
		va_start(values_, format);                                                         \
		buffer_vprintf(buffer, format, values_);                                           \
		va_end(values_);                                                                   \
	} while (0)
