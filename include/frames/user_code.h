/* Whose code a user frame is: the system's, a language runtime's, or the program's own. */
#pragma once

#include "base/slice.h"
#include "frames/runtimes.h"

struct user_code {
	const struct runtime *runtime; /* that it is part of, or NULL */
	const struct lock_rule *rule;  /* or NULL */
	bool is_program;               /* named, and part of no runtime */
	bool is_read;
};

/* What one capture's frames are, by id. A zeroed one is empty. */
struct user_code_cache {
	VEC(struct user_code) by_frame;
};

void user_code_cache_deinit(struct user_code_cache *cache);

/* `cache` may be NULL. */
struct user_code read_user_code(const struct frame *frame, struct user_code_cache *cache);

static inline bool is_program_frame(const struct frame *frame)
{
	return read_user_code(frame, NULL).is_program;
}

/* The C library, the loader and the vDSO. */
static inline bool is_c_library(struct user_code code)
{
	return code.runtime && code.runtime->is_c_library;
}

/* A function of the C library that is on the stacks of all programs, or of all their waits. */
bool is_c_library_plumbing(const char *function);

/* The C, C++ and Rust runtimes' ways to wait: they tell how a thread waited, but not for what. */
bool is_wait_routine(struct slice name);
