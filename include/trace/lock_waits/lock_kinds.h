/* What kind of thing a thread waited on, from the names in stacks and the arguments of futex(2). */
#pragma once

#include "frames/user_code.h"
#include "trace/lock_waits/lock_log.h"

enum certainty {
	NO_CLUE,
	FROM_ARGUMENTS,
	FROM_PRIMITIVE, /* the name of the function that slept or woke */
	FROM_PURPOSE,   /* the name of a runtime's function that says what the primitive is for */
};

struct clue {
	uint8_t kind, certainty;
};

static inline struct clue better_clue(struct clue first, struct clue second)
{
	return second.certainty > first.certainty ? second : first;
}

/* Kinds that differ only in how much is known may be one thing. */
enum lock_kind wait_family(const struct lock_wait *wait);

struct stack_clues {
	struct clue as_sleeper, as_waker;
	struct clue as_caller; /* from the leaf's callers alone */
	struct clue pooled;    /* the caller's: the best clue of any wait with this stack */
	/* The caller's too: the runtime of its process, if that makes locks of signals; or NULL. */
	const struct runtime *host;
	bool was_signalled, was_unlocked; /* the caller's: how some wait with this stack ended */
	bool is_read;
	bool is_blind;       /* it names nothing beyond the primitive */
	bool is_kernel_only; /* as ftrace records it, so all kinds of wait look alike */
	bool has_program_frame;
	bool has_own_futex; /* it is in a library that gives each waiter one */
	bool ends_in_glibc; /* in its own code, not in syscall(2) on another's behalf */
	bool ends_in_musl;
	bool ends_in_raw_call; /* in syscall(2), or in musl, which has one routine for all waits */
	bool ends_in_private_code; /* of a glibc that names only its exported functions */
	bool is_opaque; /* it ends in a stripped program that makes its own system calls */
	bool is_on_second_word;
	bool ends_in_shared_wait; /* glibc's routine for all but mutexes */
	bool has_unnamed_leaf;
	bool sends_signal; /* so it wakes a sleeper without releasing anything */
};

struct stack_clues read_stack_clues(struct stack stack, struct user_code_cache *cache);

/* Whether a variable, which may be NULL, is the one that holds the GIL and its mutex. */
bool is_python_state(const char *symbol);

/* `sleeper` is one of the stacks that waited on the word; `symbol` may be NULL. */
struct clue read_word_clue(const struct lock_word *word, const struct stack_clues *sleeper,
                           const char *symbol);

/* The best of what a wait's word, its stacks and its waker's stack say. */
struct clue combine_clues(struct clue word, const struct stack_clues *sleeper,
                          const struct stack_clues *later, const struct stack_clues *waker);
