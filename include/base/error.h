/*
 * The one error convention: a call that can fail returns NULL, or an error that the caller owns.
 * Messages read "FILE: PLACE: cause". Only cmd/ prints them.
 */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

struct error {
	bool is_usage;  /* the command line is at fault, not the input */
	unsigned needs; /* what the input lacks, if it should be made again: see model/needs.h */
	char *message;
};

struct error *error_new(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));
struct error *error_usage(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));

/* Appends ": " and the text of errno. */
struct error *error_errno(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));

/* Puts "CONTEXT: " before the message. NULL passes through. */
struct error *error_prefix(struct error *error, const char *format, ...) PRINTF(2, 3);

void error_destroy(struct error *error);

/* Returns a call's error to our own caller. */
#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct error *failure_ = (call);                                                   \
		if (failure_)                                                                      \
			return failure_;                                                           \
	} while (0)
