#include "base/error.h"

#include <errno.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"

static PRINTF(2, 0) struct error *error_format(bool is_usage, const char *format, va_list values)
{
	memory_check();
	struct buffer message = {0};
	buffer_vprintf(&message, format, values);

	struct error *error = NEW(struct error);
	error->is_usage = is_usage;
	error->message = buffer_take(&message);
	return error;
}

struct error *error_new(const char *format, ...)
{
	va_list values;
	va_start(values, format);
	struct error *error = error_format(false, format, values);
	va_end(values);
	return error;
}

struct error *error_usage(const char *format, ...)
{
	va_list values;
	va_start(values, format);
	struct error *error = error_format(true, format, values);
	va_end(values);
	return error;
}

static void append_cause(struct error *error, const char *cause)
{
	AUTO_FREE char *context = error->message;
	error->message = string_format("%s: %s", context, cause);
}

struct error *error_errno(const char *format, ...)
{
	int cause = errno;
	va_list values;
	va_start(values, format);
	struct error *error = error_format(false, format, values);
	va_end(values);
	append_cause(error, strerror(cause));
	return error;
}

struct error *error_prefix(struct error *error, const char *format, ...)
{
	if (!error)
		return NULL;
	va_list values;
	va_start(values, format);
	struct error *outer = error_format(error->is_usage, format, values);
	va_end(values);
	append_cause(outer, error->message);
	outer->needs = error->needs;
	error_destroy(error);
	return outer;
}

void error_destroy(struct error *error)
{
	if (!error)
		return;
	free(error->message);
	free(error);
}
