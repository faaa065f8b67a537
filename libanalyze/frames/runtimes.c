/* `make runtimes` measures these against real programs. Among rules, the first to match wins. */
#include "frames/runtimes.h"

#include "base/slice.h"

/* A rule leaves out flags that it does not need. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* 2.31 to 2.41. The names of POSIX serve for every C library. */
static const struct lock_rule glibc_rules[] = {
	{"lll_lock_w", LOCK_MUTEX},         {"pthread_mutex_", LOCK_MUTEX},
	{"pthread_rwlock_", LOCK_RWLOCK},   {"pthread_cond_", LOCK_CONDVAR},
	{"new_sem_", LOCK_SEMAPHORE},       {"sem_wait", LOCK_SEMAPHORE},
	{"sem_timedwait", LOCK_SEMAPHORE},  {"sem_post", LOCK_SEMAPHORE},
	{"pthread_barrier_", LOCK_BARRIER}, {"pthread_join", LOCK_JOIN},
	{"pthread_clockjoin", LOCK_JOIN},   {0},
};

/* 1.2 */
static const struct lock_rule musl_rules[] = {
	{"__private_cond_signal", LOCK_CONDVAR},
	{0},
};

static const struct lock_rule cxx_rules[] = {
	{"std::mutex::", LOCK_MUTEX},
	{"std::condition_variable", LOCK_CONDVAR},
	{"__atomic_futex_unsigned", LOCK_CONDVAR},
	{"thread_pool_generic::submit_task", LOCK_CONDVAR, RULE_PURPOSE}, /* MariaDB 11 */
	{0},
};

/* 17 and 25. It parks a thread for locks and for idleness alike, so only Java frames say which. */
static const struct lock_rule hotspot_rules[] = {
	{"ObjectMonitor::wait", LOCK_CONDVAR, RULE_PURPOSE | RULE_OWN_FUTEX},
	{"ObjectMonitor::", LOCK_MONITOR, RULE_PURPOSE | RULE_OWN_FUTEX},
	{"JVM_Sleep", LOCK_CONDVAR, RULE_PURPOSE},
	{"Unsafe_Park", LOCK_PARK, RULE_PURPOSE | RULE_OWN_FUTEX},
	{"Unsafe_Unpark", LOCK_PARK, RULE_PURPOSE},
	{"ConditionObject", LOCK_CONDVAR, RULE_PURPOSE},
	{"ForkJoinPool", LOCK_CONDVAR, RULE_PURPOSE},
	/* A condition's waiter is woken by the unlock that follows the signal. */
	{"ReentrantLock.unlock", LOCK_MUTEX, RULE_IF_CALLED_BY_PROGRAM},
	{"ReentrantLock", LOCK_MUTEX, RULE_PURPOSE},
	{"ReentrantReadWriteLock", LOCK_RWLOCK, RULE_PURPOSE},
	{0},
};

/* 3.11 to 3.14. Its queues, events and conditions are all made of threading.Lock. */
static const struct lock_rule cpython_rules[] = {
	{"take_gil", LOCK_GIL, RULE_PURPOSE},
	{"lock_PyThread_acquire_lock", LOCK_MUTEX, RULE_IF_CALLED_BY_PROGRAM | RULE_OWN_FUTEX},
	{"_queue_SimpleQueue_get", LOCK_CONDVAR, RULE_PURPOSE},
	{"py::Condition.wait", LOCK_CONDVAR, RULE_PURPOSE},
	{"py::Thread.join", LOCK_JOIN, RULE_PURPOSE},
	{0},
};

/* 1.19. These are the scheduler's own: a sync.Mutex parks a goroutine. */
static const struct lock_rule go_rules[] = {
	{"runtime.lock2", LOCK_MUTEX, RULE_OWN_FUTEX},
	{"runtime.note", LOCK_CONDVAR},
	{0},
};

/* 1.63 to 1.95, and the parking_lot crate. */
static const struct lock_rule rust_rules[] = {
	{"futex::Mutex", LOCK_MUTEX},
	{"futex_mutex::Mutex", LOCK_MUTEX},
	{"RwLock>::write_contended", LOCK_RWLOCK, RULE_SECOND_WORD},
	{"RwLock::write_contended", LOCK_RWLOCK, RULE_SECOND_WORD},
	{"futex::RwLock", LOCK_RWLOCK},
	{"futex_rwlock::RwLock", LOCK_RWLOCK},
	{"futex::Once", LOCK_MUTEX},
	{"raw_mutex::RawMutex", LOCK_MUTEX, RULE_OWN_FUTEX},
	{"raw_rwlock::RawRwLock", LOCK_RWLOCK, RULE_OWN_FUTEX},
	{"::Condvar", LOCK_CONDVAR},
	{"std::sync::mpmc::", LOCK_CONDVAR, RULE_PURPOSE},
	{"std::thread::scoped::scope", LOCK_JOIN, RULE_PURPOSE},
	{"Thread>::park", LOCK_PARK},
	{"std::thread::park", LOCK_PARK},
	{"std::thread::functions::park", LOCK_PARK},
	{0},
};

/* 20. Programs build locks and signals alike from Atomics.wait. */
static const struct lock_rule node_rules[] = {
	{"FutexEmulation::", LOCK_PARK, RULE_PURPOSE | RULE_OWN_FUTEX},
	{0},
};

const struct runtime runtimes[RUNTIME_COUNT] = {
	[RUNTIME_GLIBC] =
		{
			.modules = LIST("libc.so.", "libc-2.", "libpthread", "ld-linux", "ld-2.",
                                        "vdso"),
			.functions = LIST("pthread_", "__pthread_", "___pthread_", "__lll_",
                                          "__futex_", "__new_sem_", "__libc_", "__syscall_cancel",
                                          "__internal_syscall_cancel", "start_thread"),
			.rules = glibc_rules,
			.is_c_library = true,
		},
	[RUNTIME_MUSL] =
		{
			.modules = LIST("ld-musl", "libc.musl", "libc.so"),
			.functions = LIST("sccp", "__syscall_cp", "__cp_", "__timedwait",
                                          "__private_cond_", "sem_post", "__clock_nanosleep",
                                          "nanosleep", "usleep", "libc_start_main"),
			.rules = musl_rules,
			.is_c_library = true,
		},
	[RUNTIME_CXX] =
		{
			.modules = LIST("libstdc++", "libc++", "libgcc_s"),
			.functions = LIST("__gthread", "execute_native_thread_routine"),
			.rules = cxx_rules,
		},
	[RUNTIME_HOTSPOT] =
		{
			.modules = LIST("libjvm", "libjli", "libjava.", "libnio."),
			/* A name in its map begins with a return type. */
			.jit_parts = LIST("Interpreter", "StubRoutines", "call_stub", " stub",
                                          "Blob", "locking_Java"),
			.functions = LIST("java.", "jdk.", "sun."),
			.threads = LIST("VM ", "GC Thread", "G1 ", "C1 Compiler", "C2 Compiler",
                                        "Finalizer", "Reference Handl", "Signal Dispatch",
                                        "Service Thread", "Monitor Deflati", "Notification Th",
                                        "Common-Cleaner", "Sweeper thread"),
			.schedulers = LIST("ForkJoinPool", "VirtualThread-"),
			.rules = hotspot_rules,
			.host_module = "libjvm",
			.naming = "run java with -XX:+PreserveFramePointer "
				  "-XX:+UnlockDiagnosticVMOptions "
				  "-XX:+DumpPerfMapAtExit; interpreted methods never show",
			.pools_hand_over = true,
			.backoff = {LOCK_MONITOR, 2, {1, 8, 64, 512, 1000}},
			.tasks = {"virtual threads",
                                  "Java Flight Recorder, or jcmd PID Thread.dump_to_file",
                                  .threads = LIST("VirtualThread-", "Read-Poller")},
		},
	[RUNTIME_CPYTHON] =
		{
			.modules = LIST("python", "libpython"),
			.jit_parts = LIST("/lib/python3", "/lib64/python3", ":<frozen "),
			.rules = cpython_rules,
			.host_module = "python",
			.naming = "run Python 3.12 or later with -X perf, or use py-spy",
			.pools_hand_over = true,
			.backoff = {LOCK_GIL, 1, {5, 5, 5, 5, 5}},
			.tasks = {"asyncio tasks",
                                  "python -m asyncio ps PID (3.14), or asyncio's debug mode",
                                  .module = "_asyncio"},
		},
	[RUNTIME_GO] =
		{
			.functions = LIST("runtime.", "runtime/", "sync.", "time.", "syscall.",
                                          "internal/", "os.", "net."),
			.rules = go_rules,
			.tasks = {"goroutines", "Go's mutex and block profiles, or go tool trace",
                                  .function = "runtime."},
		},
	[RUNTIME_RUST] =
		{
			.modules = LIST("libstd-"),
			/* The first is C++'s too. */
			.functions =
				LIST("std::", "<std::", "core::", "<core::", "alloc::", "<alloc::",
                                     "parking_lot", "<parking_lot", "tokio::", "<tokio::"),
			.schedulers = LIST("tokio-r"),
			.rules = rust_rules,
			.tasks = {"tokio tasks", "tokio-console",
                                  .function = "tokio::", .threads = LIST("tokio-r")},
		},
	[RUNTIME_NODE] =
		{
			.modules = LIST("libnode", "libuv"),
			.functions = LIST("v8::", "node::", "Builtins_", "uv_"),
			.jit_parts = LIST(" node:"),
			.rules = node_rules,
			.host_module = "node",
			.naming =
				"run node with --perf-basic-prof --interpreted-frames-native-stack",
		},
	[RUNTIME_GRPC] = {.threads = LIST("grpc_global_tim", "lifeguard"),
                          .rules = (const struct lock_rule[]){{0}}},
};

bool starts_with_any_of(const char *name, const char *const *prefixes)
{
	for (; name && prefixes && *prefixes; prefixes++)
		if (slice_starts_with(slice_of(name), *prefixes))
			return true;
	return false;
}
