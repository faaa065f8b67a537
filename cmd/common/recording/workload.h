/*
 * The user's command. We start it, not perf, so that it has neither perf's priority nor a place in
 * perf's line, and so that the recording can end before it does.
 */
#pragma once

#include "../options.h"
#include "process.h"

struct workload {
	pid_t pid; /* 0 if there is none */
	int gate;  /* -1 once it has been opened */
	const char *name;
};

/* Forks a process that waits to become the command. Call signals_hold() first. */
struct error *workload_prepare(struct workload *workload, const struct string_list *command);

/* Lets it go on. Fails if the command could not be started. */
struct error *workload_start(struct workload *workload);

/* Ends it with SIGTERM if need be, and gives its status. Further signals to us are passed on. */
int workload_finish(struct workload *workload, int signals);
