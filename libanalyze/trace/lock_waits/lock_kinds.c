#include "trace/lock_waits/lock_kinds.h"

#include "trace/lock_waits/futex_call.h"
#include "trace/sites.h"

/* A rule matches any function whose name contains its text. The first to match wins. */
struct rule {
	const char *text;
	enum lock_kind kind;
};

/* glibc, musl, libstdc++, Rust, parking_lot and Go, on the way to sleep and to wake. */
static const struct rule primitives[] = {
	{"lll_lock_w", LOCK_MUTEX},
	{"lll_unlock_wake", LOCK_MUTEX},
	{"lll_clocklock", LOCK_MUTEX},
	{"pthread_mutex_", LOCK_MUTEX},
	{"futex_lock_pi", LOCK_MUTEX},
	{"std::mutex::", LOCK_MUTEX},
	{"futex::Mutex", LOCK_MUTEX},
	{"futex_mutex::Mutex", LOCK_MUTEX},
	{"raw_mutex::RawMutex", LOCK_MUTEX},
	{"runtime.lock2", LOCK_MUTEX},
	{"runtime.unlock2", LOCK_MUTEX},
	{"pthread_rwlock_", LOCK_RWLOCK},
	{"std::shared_mutex::", LOCK_RWLOCK},
	{"futex::RwLock", LOCK_RWLOCK},
	{"futex_rwlock::RwLock", LOCK_RWLOCK},
	{"raw_rwlock::RawRwLock", LOCK_RWLOCK},
	{"pthread_cond_", LOCK_CONDVAR},
	{"__condvar_", LOCK_CONDVAR},
	{"std::condition_variable", LOCK_CONDVAR},
	{"::Condvar", LOCK_CONDVAR},
	{"__atomic_futex_unsigned", LOCK_CONDVAR},
	{"runtime.note", LOCK_CONDVAR},
	{"new_sem_", LOCK_SEMAPHORE},
	{"do_futex_wait", LOCK_SEMAPHORE},
	{"sem_wait", LOCK_SEMAPHORE},
	{"sem_timedwait", LOCK_SEMAPHORE},
	{"sem_clockwait", LOCK_SEMAPHORE},
	{"sem_post", LOCK_SEMAPHORE},
	{"pthread_barrier_", LOCK_BARRIER},
	{"pthread_join", LOCK_JOIN},
	{"pthread_clockjoin", LOCK_JOIN},
	{"pthread_timedjoin", LOCK_JOIN},
	{"std::thread::join", LOCK_JOIN},
	{"std::sync::mpmc::", LOCK_CONDVAR},
	{"std::thread::park", LOCK_PARK},
};

/* Runtimes that build their locks, and much else, from condition variables. */
static const struct rule purposes[] = {
	{"take_gil", LOCK_GIL},
	{"ObjectMonitor::wait", LOCK_CONDVAR},
	{"ObjectMonitor::", LOCK_MONITOR},
	{"JavaThread::sleep", LOCK_CONDVAR},
	{"JVM_Sleep", LOCK_CONDVAR},
	{"Monitor::wait", LOCK_CONDVAR},
	{"WaitBarrier::", LOCK_BARRIER},
	{"SafepointSynchronize::", LOCK_BARRIER},
	{"ConditionObject", LOCK_CONDVAR},
	{"ConditionNode", LOCK_CONDVAR},
	{"ForkJoinPool", LOCK_CONDVAR},
	{"ReentrantLock", LOCK_MUTEX},
	{"ReentrantReadWriteLock", LOCK_RWLOCK},
};

/* HotSpot parks a thread for locks and for idleness alike, so only a caller can say which. */
static const struct rule parkers[] = {
	{"Parker::", LOCK_PARK},
	{"Unsafe_Park", LOCK_PARK},
	{"Unsafe_Unpark", LOCK_PARK},
};

static const struct rule own_futexes[] = {{.text = "ObjectMonitor::"},
                                          {.text = "Unsafe_Park"},
                                          {.text = "parking_lot"},
                                          {.text = "runtime.lock2"}};

static const struct rule exits[] = {{"mm_release", LOCK_JOIN}, {"do_exit", LOCK_JOIN}};

static const struct rule signal_senders[] = {
	{.text = "signal_wake_up"},
	{.text = "complete_signal"},
	{.text = "send_signal"},
	{.text = "zap_other_threads"},
};

#define MATCH(frame, rules) match(frame, rules, COUNT_OF(rules))

static const struct rule *match(const struct frame *frame, const struct rule *rules, size_t count)
{
	for (size_t i = 0; frame->function && i < count; i++)
		if (strstr(frame->function, rules[i].text))
			return &rules[i];
	return NULL;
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
static struct clue read_user_frames(struct frames user)
{
	struct clue clue = {LOCK_UNKNOWN, NO_CLUE};
	for (uint32_t at = user.count; at-- > 0;) {
		const struct frame *frame = user.items[at];
		const struct rule *primitive = MATCH(frame, primitives);
		if (primitive && clue.certainty == NO_CLUE)
			clue = (struct clue){primitive->kind, FROM_PRIMITIVE};
		if (clue.certainty != NO_CLUE && clue.kind != LOCK_CONDVAR &&
		    clue.kind != LOCK_PARK)
			break;
		if (is_unnamed_take_gil(user, at))
			return (struct clue){LOCK_GIL, FROM_PURPOSE};

		const struct rule *purpose = MATCH(frame, purposes);
		if (purpose)
			return (struct clue){purpose->kind, FROM_PURPOSE};
		if (MATCH(frame, parkers))
			clue = (struct clue){LOCK_PARK, FROM_PURPOSE};
		else if (!primitive && is_program_frame(frame) && frame->kind != FRAME_JIT)
			break;
	}
	return clue;
}

struct stack_clues read_stack_clues(struct stack stack)
{
	struct stack_clues clues = {.is_read = true, .is_blind = true};
	clues.as_sleeper = read_user_frames(stack.user);
	/* Taking the GIL also signals the thread that gave it up, on another condition. */
	if (clues.as_sleeper.kind != LOCK_GIL)
		clues.as_waker = clues.as_sleeper;

	for (uint32_t i = 0; i < stack.kernel.count; i++) {
		if (MATCH(stack.kernel.items[i], exits))
			clues.as_waker = (struct clue){LOCK_JOIN, FROM_PRIMITIVE};
		clues.sends_signal |= MATCH(stack.kernel.items[i], signal_senders) != NULL;
	}
	for (uint32_t i = 0; i < stack.user.count; i++) {
		const struct frame *frame = stack.user.items[i];
		clues.has_program_frame |= is_program_frame(frame);
		clues.has_own_futex |= MATCH(frame, own_futexes) != NULL;
		clues.is_blind &= !frame->function || is_c_library_frame(frame);
	}
	if (stack.user.count) {
		const struct frame *leaf = stack.user.items[stack.user.count - 1];
		struct clue caller =
			read_user_frames((struct frames){stack.user.items, stack.user.count - 1});
		if (caller.certainty == FROM_PURPOSE)
			clues.as_caller = caller;
		clues.has_unnamed_leaf = !leaf->function;
		clues.ends_in_shared_wait =
			leaf->function && strstr(leaf->function, "futex_abstimed_wait");
		clues.ends_in_glibc = is_c_library_frame(leaf) &&
		                      !(leaf->module && strstr(leaf->module, "musl")) &&
		                      !(leaf->function && !strcmp(leaf->function, "syscall"));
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

static enum lock_kind plain_wait_kind(const struct lock_word *word, bool ends_in_glibc)
{
	bool is_private = word->key.operation & FUTEX_PRIVATE_FLAG;
	if (!word->has_values)
		return ends_in_glibc && is_private ? LOCK_MUTEX : LOCK_UNKNOWN;
	if (values_lie_in(word, MUTEX_CONTENDED, MUTEX_CONTENDED) ||
	    values_lie_in(word, FUTEX_WAITERS, RUST_PARKED - 1))
		return LOCK_MUTEX;
	/* Nobody waits for a lock whose word is 0. */
	return word->lowest_value == 0 ? LOCK_SIGNAL : LOCK_UNKNOWN;
}

static enum lock_kind bitset_wait_kind(const struct lock_word *word, bool ends_in_glibc,
                                       const char *symbol)
{
	if (symbol && slice_starts_with(slice_of(symbol), "_PyRuntime+"))
		return word->key.operation & FUTEX_CLOCK_REALTIME ? LOCK_CONDVAR : LOCK_GIL;
	/* glibc sets this flag on untimed waits, and Rust never does. */
	if (word->key.operation & FUTEX_CLOCK_REALTIME || ends_in_glibc) {
		if (values_lie_in(word, MUTEX_CONTENDED, GLIBC_RWLOCK_WRITE_PHASE))
			return LOCK_RWLOCK;
		/* Of glibc's other types, only a semaphore has its futex first. */
		return symbol && !strchr(symbol, '+') ? LOCK_SEMAPHORE : LOCK_SIGNAL;
	}
	if (values_lie_in(word, MUTEX_CONTENDED, MUTEX_CONTENDED))
		return LOCK_MUTEX;
	if (values_lie_in(word, RUST_PARKED, RUST_PARKED))
		return LOCK_SIGNAL;
	if (values_lie_in(word, RUST_RWLOCK_READERS_WAIT, RUST_PARKED))
		return LOCK_RWLOCK;
	return word->has_values ? LOCK_SIGNAL : LOCK_UNKNOWN;
}

struct clue read_word_clue(const struct lock_word *word, const struct stack_clues *sleeper,
                           const char *symbol)
{
	uint32_t operation = word->key.operation;
	if (futex_inherits_priority(operation))
		return (struct clue){LOCK_MUTEX, FROM_PURPOSE};

	enum lock_kind kind = futex_command(operation) == FUTEX_WAIT
	                              ? plain_wait_kind(word, sleeper->ends_in_glibc)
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
