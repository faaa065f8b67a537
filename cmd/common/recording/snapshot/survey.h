/* Decides which processes a snapshot holds, and reads them. */
#pragma once

#include "look.h"

struct survey {
	bool takes_all;
	struct numbers
		roots;     /* otherwise these are recorded, and their children from `start_ns` on */
	bool is_all_new;   /* the root is a command that we started */
	uint64_t start_ns; /* since boot */
	pid_t recorder;    /* its helpers and perf are left out */
	pid_t command;     /* its one child that is not */
	struct int_map careful; /* the pids at which a look has hung */
	bool is_all_careful;
	_Atomic int32_t *current; /* the pid that is being read */
};

/* Adds the recorded processes to the look's snapshot, and those that they wait for. */
void survey_processes(const struct survey *survey, struct look *look);
