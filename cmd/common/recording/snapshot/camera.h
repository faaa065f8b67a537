/* Takes the snapshot that goes with a recording. */
#pragma once

#include "../plan.h"
#include "commands.h"
#include "survey.h"

struct camera {
	struct survey survey;
	struct command_log commands;
	struct snapshot at_start; /* the span's start, and the counters then */
	int latest;               /* a nameless file with the latest look, or -1 */
	uint64_t next_look;       /* 0 if there is to be none before the end */
};

/* Call it before perf starts. `command` is the process that will run the command, or 0. */
void camera_init(struct camera *camera, const struct recording_request *request, pid_t command,
                 const char *draft);
void camera_deinit(struct camera *camera);

/* The events are on; or they go to a new file, and have since `launched`. */
void camera_start(struct camera *camera, uint64_t launched);

/* Call it several times a second. Ctrl-C kills a command before we can look, so this looks early.
 */
void camera_tick(struct camera *camera);

/* Looks now, while the events are still on. Returns false if that failed. */
bool camera_look(struct camera *camera);

/* The latest look. Returns false if there has been none. */
bool camera_read(const struct camera *camera, struct snapshot *latest);

/* Writes the latest look beside a capture. */
struct error *camera_save(const struct camera *camera, const char *capture);
