/* Catches the command lines of processes that may not live to the end of the recording. */
#pragma once

#include "look.h"

struct command_log {
	pid_t watcher;
	struct logged_commands *shared;
};

/* With `roots`, only their descendants are logged. */
void command_log_start(struct command_log *log, const struct numbers *roots);
void command_log_stop(struct command_log *log);

/* Adds the latest few thousand to a snapshot, as processes without threads. */
void command_log_copy(const struct command_log *log, struct look *look);
