/* A file or a pipe as bytes, with gzip, xz or zstd already unwrapped. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/slice.h"

/* Data may grow to this many times its compressed size, once it is past the floor. */
enum { MAX_EXPANSION = 5000, EXPANSION_FLOOR = 64 << 20 };

/* Bytes of the current input, for another thread to watch. `total` is 0 when unknown. */
struct progress {
	_Atomic uint64_t done, total;
	_Atomic bool is_analysing; /* it has all been read, and the work goes on */
};

struct input;

/* "-" is standard input. `progress` may be NULL. Errors name the file. */
struct error *input_open(const char *path, struct progress *progress, struct input **ret);

/* Borrows `bytes`. */
struct input *input_from_memory(const char *name, struct slice bytes);

/* Maps all of an open file as it is, and takes over `fd`. */
struct error *input_from_file(const char *name, int fd, struct progress *progress,
                              struct input **ret);

void input_destroy(struct input *input);
DEFINE_OWNED(input)

const char *input_name(const struct input *input);

/*
 * The unread bytes: at least `wanted` of them unless the input ends first, and all of them if it is
 * mapped. A stream's window lasts until the next peek. `wanted` sizes a buffer, so bound it.
 */
struct error *input_peek(struct input *input, size_t wanted, struct slice *window);

/* Moves past `count` bytes of the last window, or any of a seekable input. */
void input_consume(struct input *input, size_t count);
uint64_t input_offset(const struct input *input);

/* Whether windows last as long as the input does. */
bool input_is_mapped(const struct input *input);

/* Maps the whole input, spooling a stream to $TMPDIR. Nothing may have been consumed. */
struct error *input_map(struct input *input, struct slice *whole);

/* Likewise, but a file that a limit on addresses has no room for is left unmapped. */
struct error *input_make_seekable(struct input *input);

/* A part of a seekable input, which lasts as long as that. False if it is not all there. */
bool input_part(struct input *input, uint64_t offset, uint64_t length, struct slice *part);

/* Goes back to the start of a mapped input. */
void input_rewind(struct input *input);

/* Says that a mapped input's bytes before `offset` need not stay in memory. They stay readable. */
void input_done_before(struct input *input, uint64_t offset);

/* Likewise for any part. `offset` is a multiple of the page size. */
void input_done_with(struct input *input, uint64_t offset, uint64_t length);

/* Where a byte of a mapped input lies in it. */
uint64_t input_offset_of(const struct input *input, const char *byte);

/* 0 for a stream. */
uint64_t input_size(const struct input *input);

/* Why a compressed input ended early, or NULL. All that was delivered is good. */
const char *input_damage(const struct input *input);

/*
 * Watches one file, so that input_read_watched() can tell whether it was ever opened for reading.
 * Whoever opens a file without input_open() calls input_note_open().
 */
void input_watch(const struct stat *file);
void input_note_open(const struct stat *file);
bool input_read_watched(void);

/* $TMPDIR, or its default. */
const char *temporary_directory(void);

/* A file there that has no name. -1 with errno set on failure. */
int open_temporary_file(void);
