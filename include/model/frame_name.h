/* What the spelling of a frame means in folded text. */
#pragma once

#include "model/interval.h"
#include "model/profile.h"

#define KERNEL_SEPARATOR "-"
#define WAKER_SEPARATOR "--"
#define WAITING_FOR_FRAME "[waiting for]"

/* Why a thread was runnable. The first two are how such a frame begins. */
#define THROTTLED_FRAME "[throttled"
#define BEHIND_FRAME "[behind:"
#define UNKNOWN_CAUSE_FRAME "[cause unknown]"

enum name_kind {
	NAME_PLAIN,
	NAME_KERNEL,           /* ends in _[k] */
	NAME_INLINED,          /* _[i] */
	NAME_JIT,              /* _[j] */
	NAME_WAKER,            /* _[w] */
	NAME_STATE,            /* [running], [blocked:futex], ... */
	NAME_KERNEL_SEPARATOR, /* between user and kernel frames */
	NAME_WAKER_SEPARATOR,  /* between a sleeper and its waker */
	NAME_WAITING_FOR,      /* between two threads of a critical path */
	NAME_CAUSE,            /* after a runnable state: [throttled:/api], [behind:gzip] */
};

/* Of a frame that is no state, and of a stack without one. */
#define NO_STATE STATE_COUNT

struct name_info {
	enum name_kind kind;
	enum thread_state state;
	struct slice label; /* the name without its suffix */
};

struct name_info name_describe(struct slice name);

/* The same for all of a profile's names, by id. The caller frees the array. */
struct name_info *names_describe(const struct profile *profile) __attribute__((returns_nonnull));

/* That of the last state frame, which in an off-wake stack stands before the waker's frames. */
enum thread_state path_state(struct path path, const struct name_info *names);

/* The level that owns the self time: the last that is no state or cause, or 0. `path` is not empty.
 */
uint32_t path_self_level(struct path path, const struct name_info *names);

bool profile_has_states(const struct profile *profile);
