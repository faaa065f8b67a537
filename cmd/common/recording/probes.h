/* Events that the user names: tracepoints as they are, and probes that last for one recording. */
#pragma once

#include "process.h"

struct probe {
	char *event;      /* as perf record and request-report name it: "probe_app:serve" */
	char *file;       /* the binary to probe; NULL for an event that exists already */
	char *definition; /* for perf probe */
	bool is_placed;
};

struct user_probes {
	VEC(struct probe) list;
};

void user_probes_deinit(struct user_probes *probes);

/*
 * `name` is GROUP:EVENT, FILE:FUNCTION, FILE:FUNCTION%return or FILE:%PROVIDER:MARKER, where FILE
 * has a slash. `event` lasts as long as `probes`.
 */
struct error *user_probes_add(struct user_probes *probes, const char *name, const char **event);

/* Call user_probes_remove() even if this fails. */
struct error *user_probes_place(struct user_probes *probes);
void user_probes_remove(struct user_probes *probes);

/* The command that places or removes a probe with a `file`. */
struct words probe_placing(const struct probe *probe);
struct words probe_removal(const struct probe *probe);
