/* The parts of one look at /proc and /sys. Nothing here stops a process or attaches to it. */
#pragma once

#include <fcntl.h>

#include "../process.h"
#include "base/interner.h"
#include "model/snapshot.h"

struct look {
	struct snapshot *snapshot;
	struct buffer text;      /* of the file that was read last */
	_Atomic uint64_t *steps; /* counts up while the look is getting on */

	/* Of sockets.c. */
	struct int_map networks, socket_of_inode;
	VEC(struct known_socket) sockets;
	struct interner ends;
	VEC(uint32_t) socket_of_ends;
};

/* A file's content, or nothing. It lasts until the next call. */
struct slice look_read(struct look *look, int folder, const char *path);

/* Returns how many bytes it got. */
size_t look_at_memory(struct look *look, int32_t tid, uint64_t address, void *bytes, size_t length);

static inline const char *look_keep(struct look *look, struct slice text)
{
	return arena_copy(&look->snapshot->strings, text);
}

/* These take the next word off `rest`. A number that is missing is 0. */
struct slice next_word(struct slice *rest);
uint64_t next_number(struct slice *rest, int base);

/* What follows `key`, up to the end of the first line that begins with it. */
struct slice value_of(struct slice text, const char *key);

/* The entries of a folder whose names are numbers. */
struct numbers {
	VEC(int32_t) list;
};
void numbers_deinit(struct numbers *numbers);
struct numbers list_numbers(int folder, const char *path);

static inline uint64_t device_number(uint64_t major, uint64_t minor)
{
	return major << DEVICE_MINOR_BITS | minor;
}

struct task_status {
	struct slice name; /* lasts until the next look_read() */
	char state;        /* 0 if the task is gone */
	int32_t parent;
	uint64_t born_ns; /* since boot */
	bool is_kernel, is_dying;
};

/* From a `stat` file. */
struct task_status look_at_status(struct look *look, int folder, const char *path);

/*
 * `folder` is /proc/PID. A careful look does not touch the process's memory, and so cannot hang.
 */
void look_at_threads(struct look *look, int folder, struct snapshot_process *process,
                     bool is_careful);
void look_at_files(struct look *look, int folder, struct snapshot_process *process);

/* Sets the kind and the inode of a file with a `descriptor`. False if it is of no interest. */
bool look_at_descriptor(struct look *look, int folder, struct snapshot_file *file);

/* Reads the tables of a process's sockets, with which a socket can then be described. */
void look_at_network(struct look *look, int folder);
void look_at_socket(struct look *look, struct snapshot_file *file);

/* Gives the files of an indexed snapshot their `blocker`. */
void look_at_lock_queue(struct look *look);

/* Both are NUL-terminated. */
struct command_words {
	char label[256], line[2048];
};
bool look_at_command(struct look *look, int folder, struct command_words *words);

/* Adds the counters' present values, less those of `before`, which may be NULL. */
void look_at_machine(struct look *look, const struct snapshot *before);
void look_at_cgroup(struct look *look, int folder, struct snapshot_process *process);
