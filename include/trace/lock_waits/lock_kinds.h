/* What kind of thing a thread waited on, from the names in stacks and the arguments of futex(2). */
#pragma once

#include "trace/lock_waits/backoff.h"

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

struct stack_clues {
	struct clue as_sleeper, as_waker;
	struct clue as_caller;         /* from the leaf's callers alone */
	struct clue pooled;            /* the caller's: the best clue of any wait with this stack */
	const struct backoff *backoff; /* the caller's too: of a blind stack's process, or NULL */
	bool is_read;
	bool is_blind; /* it names nothing beyond the primitive */
	bool has_program_frame;
	bool has_own_futex;       /* it is in a library that gives each waiter one */
	bool ends_in_glibc;       /* in its own code, not in syscall(2) on another's behalf */
	bool ends_in_shared_wait; /* glibc's routine for all but mutexes */
	bool has_unnamed_leaf;
	bool sends_signal; /* so it wakes a sleeper without releasing anything */
};

struct stack_clues read_stack_clues(struct stack stack);

/* `sleeper` is one of the stacks that waited on the word; `symbol` may be NULL. */
struct clue read_word_clue(const struct lock_word *word, const struct stack_clues *sleeper,
                           const char *symbol);

/* The best of what a wait's word, its stacks and its waker's stack say. */
struct clue combine_clues(struct clue word, const struct stack_clues *sleeper,
                          const struct stack_clues *later, const struct stack_clues *waker);
