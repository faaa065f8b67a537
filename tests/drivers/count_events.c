/* count_events CAPTURE: decodes and orders the events, and no more. It is the benchmark's floor. */
#include <stdio.h>

#include "parsers/capture.h"

static struct error *count_events(const char *path, size_t *count)
{
	OWNED(capture) capture = NULL;
	TRY(capture_open(path, &(struct capture_settings){0}, &capture));
	for (const struct event *event;; ++*count) {
		TRY(capture->next(capture, &event));
		if (!event)
			return NULL;
	}
}

int main(int argc, char **argv)
{
	size_t count = 0;
	struct error *error = argc == 2 ? count_events(argv[1], &count)
	                                : error_new("usage: count_events CAPTURE");
	if (!error)
		return printf("%zu\n", count) < 0;
	fprintf(stderr, "%s\n", error->message);
	error_destroy(error);
	return 1;
}
