/* Finding and running other programs, without a shell. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vec.h"

/* A command line that owns its words. */
struct words {
	VEC(char *) list;
};

void words_deinit(struct words *words);
void words_add(struct words *words, const char *word);
void words_add_each(struct words *words, const char *spaced_words);

/* Appends the words as a shell would need them. */
void words_quote(const struct words *words, struct buffer *out);

/* The file that execvp() would run, or NULL. The caller frees it. */
char *program_find(const char *name);

/* Appends a small file of /proc or /sys. `folder` is a descriptor, or AT_FDCWD. */
bool read_file_at(int folder, const char *path, struct buffer *content);

/* The number with which such a file begins. */
int64_t read_number(const char *path, int64_t otherwise);

uint64_t monotonic_now(void);

/* Whether the command succeeded. All that it prints goes to `output`, which may be NULL. */
bool program_succeeds(const struct words *command, struct buffer *output);

/*
 * From this call on, signals that ask us to stop are held back, and SIGCHLD and SIGUSR2 too, so
 * that no work is left half done. They can be read from the descriptor that it returns.
 */
int signals_hold(void);
void signals_release(void);

/* In a child that is to be as if we had not been there. */
void signals_restore(void);

/* Replaces this process. Returns only on failure. */
void program_exec(const struct words *command);

/* Waits for a child. The status is a shell's: 128 plus the signal, if one ended it. */
int child_wait(pid_t child);

/* Whether a child has ended; it is left for child_wait(). */
bool child_has_ended(pid_t child);

/* Whether it has ended as sh, env and taskset do when they cannot start their command. */
bool child_ran_nothing(pid_t child);

/*
 * Forks a process that no terminal's signal reaches, that dies with us, and that has none of our
 * descriptors but `kept`, as its standard input. Returns 0 in it.
 */
pid_t helper_fork(const char *name, int kept);

/* Kills a helper without waiting, as it may be stuck in the kernel. */
void helper_abandon(pid_t helper);

/* Runs a command on our own standard streams, and gives its status. */
int program_run(const struct words *command);
