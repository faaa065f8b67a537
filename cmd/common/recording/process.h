/* Finding and running other programs, without a shell. */
#pragma once

#include <stdint.h>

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

/* Appends the pids of the children that a process's main thread has now, each with a space after.
 */
void process_list_children(uint32_t pid, struct buffer *list);

/* Whether the command succeeded. All that it prints goes to `output`, which may be NULL. */
bool program_succeeds(const struct words *command, struct buffer *output);

/*
 * From this call on, signals that ask us to stop are held back, so that no work is left half done.
 * program_run() passes them on.
 */
void signals_hold(void);
void signals_release(void);

/* A line that is written to a pipe several times a second while a command runs. */
struct prompting {
	int pipe;
	const char *line;
};

/*
 * Runs a command on our own standard streams. The status is a shell's: 128 plus the signal, if one
 * ended it. Call signals_hold() first. `prompting` may be NULL.
 */
struct error *program_run(const struct words *command, const struct prompting *prompting,
                          int *status);
