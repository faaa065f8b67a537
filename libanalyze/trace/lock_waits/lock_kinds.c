#include "trace/lock_waits/lock_kinds.h"

#include "frames/patterns.h"
#include "trace/lock_waits/futex_call.h"

/* The kernel's functions that wake a futex's waiter without a release. The others end a thread. */
static const struct waking_function {
	const char *pattern;
	bool sends_signal;
} waking_functions[] = {
	{"mm_release", false},     {"do_exit", false},     {"signal_wake_up*", true},
	{"complete_signal", true}, {"send_signal*", true}, {"zap_other_threads", true},
};

bool is_python_state(const char *symbol)
{
	return symbol && slice_starts_with(slice_of(symbol), "_PyRuntime+");
}

enum lock_kind wait_family(const struct lock_wait *wait)
{
	if (wait->kind == LOCK_UNKNOWN)
		return LOCK_MUTEX;
	if (lock_kind_is_kernel(wait->kind))
		return LOCK_KERNEL_MUTEX;
	return wait->kind == LOCK_CONDVAR && wait->certainty < FROM_PURPOSE ? LOCK_SIGNAL
	                                                                    : wait->kind;
}

static bool is_python(const struct frame *frame)
{
	struct slice name = slice_of(frame->function);
	return slice_starts_with(name, "PyEval_") || slice_starts_with(name, "_PyEval_") ||
	       slice_starts_with(name, "PyGILState_") ||
	       slice_starts_with(name, "_Py_HandlePending");
}

/* A stripped Python has no take_gil, but nothing else waits on a timed condition this close to it.
 */
static bool is_unnamed_take_gil(struct frames user, uint32_t at)
{
	const char *name = user.items[at]->function;
	if (!name || !strstr(name, "pthread_cond_timedwait"))
		return false;
	for (uint32_t step = 1; step <= 2 && step <= at; step++)
		if (user.items[at - step]->function)
			return is_python(user.items[at - step]);
	return false;
}

/* Reads outwards from the leaf, until the program's own code begins. */
static struct clue read_user_frames(struct frames user, struct user_code_cache *cache)
{
	struct clue clue = {LOCK_UNKNOWN, NO_CLUE};
	const struct lock_rule *if_called_by_program = NULL;
	for (uint32_t at = user.count; at-- > 0;) {
		struct user_code code = read_user_code(user.items[at], cache);
		const struct lock_rule *rule = code.rule;
		bool is_jit = user.items[at]->kind == FRAME_JIT;
		if (rule && rule->flags & RULE_PURPOSE && rule->kind != LOCK_PARK)
			return (struct clue){rule->kind, FROM_PURPOSE};
		if (is_unnamed_take_gil(user, at))
			return (struct clue){LOCK_GIL, FROM_PURPOSE};
		if (if_called_by_program && is_jit && code.is_program)
			return (struct clue){if_called_by_program->kind, FROM_PURPOSE};

		if (!rule && is_jit)
			if_called_by_program = NULL;
		else if (!rule && code.is_program)
			break;
		else if (rule && rule->flags & RULE_IF_CALLED_BY_PROGRAM)
			if_called_by_program = rule;
		else if (rule && rule->flags & RULE_PURPOSE)
			clue = (struct clue){rule->kind, FROM_PURPOSE};
		else if (rule && clue.certainty == NO_CLUE)
			clue = (struct clue){rule->kind, FROM_PRIMITIVE};
		if (clue.certainty != NO_CLUE && clue.kind != LOCK_CONDVAR &&
		    clue.kind != LOCK_PARK && clue.kind != LOCK_SEMAPHORE)
			break;
	}
	return clue;
}

static void read_leaf(struct frames user, struct user_code_cache *cache, struct stack_clues *clues)
{
	const struct frame *leaf = user.items[user.count - 1];
	const struct runtime *runtime = read_user_code(leaf, cache).runtime;
	struct slice name = slice_of(leaf->function ?: "");
	struct clue caller = read_user_frames((struct frames){user.items, user.count - 1}, cache);
	if (caller.certainty == FROM_PURPOSE)
		clues->as_caller = caller;
	clues->has_unnamed_leaf = !leaf->function;
	clues->ends_in_shared_wait = strstr(name.data, "futex_abstimed_wait") ||
	                             slice_starts_with(name, "__syscall_cancel");
	clues->ends_in_musl = runtime == &runtimes[RUNTIME_MUSL];
	clues->is_opaque = !leaf->function && leaf->module && !runtime;
	clues->ends_in_raw_call =
		clues->ends_in_musl || clues->is_opaque || !strcmp(name.data, "syscall");
	clues->ends_in_glibc = runtime == &runtimes[RUNTIME_GLIBC] && !clues->ends_in_raw_call;
	clues->ends_in_private_code = clues->ends_in_glibc && !leaf->function && leaf->has_file;
}

struct stack_clues read_stack_clues(struct stack stack, struct user_code_cache *cache)
{
	struct stack_clues clues = {.is_read = true, .is_blind = true};
	clues.is_kernel_only = stack.kernel.count && !stack.user.count;
	clues.as_sleeper = read_user_frames(stack.user, cache);
	for (uint32_t i = 0; i < stack.user.count; i++) {
		struct user_code code = read_user_code(stack.user.items[i], cache);
		unsigned flags = code.rule ? code.rule->flags : 0;
		clues.has_program_frame |= code.is_program;
		clues.has_own_futex |= (flags & RULE_OWN_FUTEX) != 0;
		clues.is_on_second_word |= (flags & RULE_SECOND_WORD) != 0;
		clues.is_blind &= !stack.user.items[i]->function || is_c_library(code);
	}
	if (stack.user.count)
		read_leaf(stack.user, cache, &clues);

	/* Taking the GIL also signals the thread that gave it up, on another condition. */
	if (clues.as_sleeper.kind != LOCK_GIL)
		clues.as_waker = clues.as_sleeper;
	/* glibc wakes from exported functions, except for a mutex. */
	if (clues.ends_in_private_code && clues.as_waker.certainty == NO_CLUE)
		clues.as_waker = (struct clue){LOCK_MUTEX, FROM_PRIMITIVE};
	for (uint32_t i = 0; i < stack.kernel.count; i++) {
		const struct waking_function *row =
			row_of_frame(PATTERN_TABLE(waking_functions), stack.kernel.items[i], NULL);
		if (row && row->sends_signal)
			clues.sends_signal = true;
		else if (row)
			clues.as_waker = (struct clue){LOCK_JOIN, FROM_PRIMITIVE};
	}
	return clues;
}

/* What a contended lock's word holds. */
#define MUTEX_CONTENDED 2u          /* glibc and Rust */
#define GLIBC_RWLOCK_WRITE_PHASE 3u /* and 2 in a read phase */
#define RUST_RWLOCK_READERS_WAIT 0x40000000u
#define RUST_PARKED UINT32_MAX

static bool values_lie_in(const struct lock_word *word, uint32_t lowest, uint32_t highest)
{
	return word->has_values && word->lowest_value >= lowest && word->highest_value <= highest;
}

static enum lock_kind plain_wait_kind(const struct lock_word *word,
                                      const struct stack_clues *sleeper)
{
	bool is_private = word->key.operation & FUTEX_PRIVATE_FLAG;
	if (!word->has_values)
		return sleeper->ends_in_glibc && is_private ? LOCK_MUTEX : LOCK_UNKNOWN;
	/* In musl, this is what a condition's waiter sleeps on. */
	if (sleeper->ends_in_musl && values_lie_in(word, MUTEX_CONTENDED, MUTEX_CONTENDED))
		return LOCK_SIGNAL;
	if (values_lie_in(word, MUTEX_CONTENDED, MUTEX_CONTENDED) ||
	    values_lie_in(word, FUTEX_WAITERS, RUST_PARKED - 1))
		return LOCK_MUTEX;
	/* Nobody waits for a lock whose word is 0. */
	return word->lowest_value == 0 ? LOCK_SIGNAL : LOCK_UNKNOWN;
}

static enum lock_kind bitset_wait_kind(const struct lock_word *word, bool ends_in_glibc,
                                       const char *symbol)
{
	if (is_python_state(symbol))
		return word->key.operation & FUTEX_CLOCK_REALTIME ? LOCK_CONDVAR : LOCK_GIL;
	/* glibc sets this flag on untimed waits, and Rust never does. */
	if (word->key.operation & FUTEX_CLOCK_REALTIME || ends_in_glibc) {
		bool is_first_member = symbol && !strchr(symbol, '+');
		/* A timed wait for a mutex. */
		if (is_first_member && values_lie_in(word, MUTEX_CONTENDED, MUTEX_CONTENDED))
			return LOCK_MUTEX;
		if (values_lie_in(word, MUTEX_CONTENDED, GLIBC_RWLOCK_WRITE_PHASE))
			return LOCK_RWLOCK;
		/* Of glibc's other types, only a semaphore has its futex first. */
		return is_first_member ? LOCK_SEMAPHORE : LOCK_SIGNAL;
	}
	if (values_lie_in(word, MUTEX_CONTENDED, MUTEX_CONTENDED))
		return LOCK_MUTEX;
	if (values_lie_in(word, RUST_PARKED, RUST_PARKED))
		return LOCK_SIGNAL;
	if (values_lie_in(word, RUST_RWLOCK_READERS_WAIT, RUST_PARKED))
		return LOCK_RWLOCK;
	/* A condition's counter looks like the one that a read-write lock's writers sleep on. */
	return LOCK_UNKNOWN;
}

struct clue read_word_clue(const struct lock_word *word, const struct stack_clues *sleeper,
                           const char *symbol)
{
	uint32_t operation = word->key.operation;
	if (futex_inherits_priority(operation))
		return (struct clue){LOCK_MUTEX, FROM_PURPOSE};

	enum lock_kind kind = futex_command(operation) == FUTEX_WAIT
	                              ? plain_wait_kind(word, sleeper)
	                              : bitset_wait_kind(word, sleeper->ends_in_glibc, symbol);
	return (struct clue){kind, kind == LOCK_GIL       ? FROM_PURPOSE
	                           : kind == LOCK_UNKNOWN ? NO_CLUE
	                                                  : FROM_ARGUMENTS};
}

struct clue combine_clues(struct clue word, const struct stack_clues *sleeper,
                          const struct stack_clues *later, const struct stack_clues *waker)
{
	/* In a stripped glibc, retaking the mutex after a condition wait looks like the wait
	 * itself. */
	if (word.kind == LOCK_MUTEX && sleeper->ends_in_glibc && sleeper->has_unnamed_leaf)
		return (struct clue){LOCK_MUTEX, FROM_PRIMITIVE};

	struct clue clue = better_clue(word, sleeper->as_sleeper);
	if (sleeper->is_blind && clue.kind != LOCK_MUTEX)
		clue = better_clue(clue, later->as_caller);
	if (sleeper->is_blind || clue.certainty < FROM_PRIMITIVE)
		clue = better_clue(clue, waker->as_waker);
	if (clue.certainty == NO_CLUE && sleeper->ends_in_shared_wait)
		clue = (struct clue){LOCK_SIGNAL, FROM_ARGUMENTS};
	return clue;
}
