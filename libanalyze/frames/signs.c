#include "frames/signs.h"

#include "frames/runtimes.h"

struct sign_row {
	const char *pattern;
	unsigned signs;
};

static const struct sign_row kernel_rows[] = {
	{"do_epoll_*", SIGN_EVENT_LOOP},
	{"sys_epoll_*", SIGN_EVENT_LOOP},
	{"ep_poll", SIGN_EVENT_LOOP},
	{"io_cqring_wait*", SIGN_EVENT_LOOP},
	{"do_poll", SIGN_POLL},
	{"do_sys_poll", SIGN_POLL},
	{"sys_poll", SIGN_POLL},
	{"sys_ppoll", SIGN_POLL},
	{"do_select", SIGN_SELECT},
	{"core_sys_select", SIGN_SELECT},
	{"sys_sched_yield", SIGN_BUSY_WAIT},
	{"sigsuspend", SIGN_SUSPENDED},
	{"sys_rt_sigsuspend", SIGN_SUSPENDED},
	{"sys_accept*", SIGN_ACCEPT},
	{"inet_csk_accept", SIGN_ACCEPT},
	{"sys_connect", SIGN_SOCKET},
	{"inet_stream_connect", SIGN_SOCKET},
	{"sk_stream_write_space", SIGN_SOCKET | SIGN_MAKES_ROOM},
	{"sock_*", SIGN_SOCKET},
	{"tcp_*", SIGN_SOCKET},
	{"udp*", SIGN_SOCKET | SIGN_DATAGRAM},
	{"unix_*", SIGN_SOCKET},
	{"vfs_fsync*", SIGN_SYNC},
	{"do_fsync", SIGN_SYNC},
	{"sys_fsync", SIGN_SYNC},
	{"sys_fdatasync", SIGN_SYNC},
	{"sys_msync", SIGN_SYNC},
	{"ext4_sync_file", SIGN_SYNC},
	{"xfs_file_fsync", SIGN_SYNC},
	{"btrfs_sync_file", SIGN_SYNC},
	{"balance_dirty_pages*", SIGN_DIRTY_LIMIT},
	{"blkcg_*", SIGN_IO_LIMIT},
	{"ioc_rqos_throttle", SIGN_IO_LIMIT},
	{"filemap_fault", SIGN_CACHED_READ},
	{"filemap_read", SIGN_CACHED_READ},
	{"try_to_free_mem_cgroup_pages", SIGN_MEMORY_LIMIT},
};

/* Each matches any function whose name contains it. */
static const struct sign_row user_rows[] = {
	{"pthread_spin_lock", SIGN_SPIN},
	{"spin_lock", SIGN_SPIN},
	{"spinlock", SIGN_SPIN},
	{"SpinLock", SIGN_SPIN},
	{"Spinlock", SIGN_SPIN},
	{"perform_spin_delay", SIGN_SPIN}, /* PostgreSQL */
	{"ProcSleep", SIGN_SESSION_LOCK},
	{"SafepointSynchronize::block", SIGN_SAFEPOINT},
	{"VMThread::wait_until_executed", SIGN_SAFEPOINT},
	{"Parker::park", SIGN_JAVA_PARK},
	{"Unsafe_Park", SIGN_JAVA_PARK},
	{"_queue_SimpleQueue_get", SIGN_PYTHON_QUEUE},
	{"PyThread_acquire_lock", SIGN_PYTHON_LOCK},
	{"_PyMutex_Lock", SIGN_PYTHON_LOCK},
	{"_PyParkingLot_Park", SIGN_PYTHON_LOCK},
	{"GC_suspend_handler", SIGN_SAFEPOINT},  /* Boehm */
	{"Heap::do_collection", SIGN_COLLECTOR}, /* HotSpot */
	{"MarkSweep::", SIGN_COLLECTOR},
	{"VM_GenCollect", SIGN_COLLECTOR},
	{"VM_SerialCollect", SIGN_COLLECTOR},
	{"VM_ParallelGC", SIGN_COLLECTOR},
	{"VM_G1Collect", SIGN_COLLECTOR},
	{"Heap::CollectGarbage", SIGN_COLLECTOR}, /* V8 */
	{"MarkCompactCollector::", SIGN_COLLECTOR},
	{"ConcurrentMarking", SIGN_CHORE | SIGN_COLLECTOR},
	{"internal::Sweeper::", SIGN_CHORE | SIGN_COLLECTOR},
	{"CompileTask::Run", SIGN_CHORE},
	{"PlatformWorkerThread", SIGN_CHORE},
	{"Platform::CallOnWorkerThread", SIGN_CHORE},
	{"gc_collect_main", SIGN_COLLECTOR}, /* CPython */
	{"gc_collect_region", SIGN_COLLECTOR},
	{"_PyGC_Collect", SIGN_COLLECTOR},
	{"garbage_collect", SIGN_COLLECTOR}, /* Ruby */
	{"gc_marks", SIGN_COLLECTOR},
	{"zend_gc_collect_cycles", SIGN_COLLECTOR}, /* PHP */
	{"zend_std_get_gc", SIGN_COLLECTOR},
	{"luaC_fullgc", SIGN_COLLECTOR},
	{"GC_stopped_mark", SIGN_COLLECTOR}, /* Boehm */
	{"pthread_barrier_wait", SIGN_BARRIER},
	{"gomp_barrier_wait", SIGN_BARRIER},
	{"gomp_team_barrier_wait", SIGN_BARRIER},
	{"GOMP_barrier", SIGN_BARRIER},
	{"__kmp_barrier", SIGN_BARRIER},
	{"__kmp_join_barrier", SIGN_BARRIER},
	{"Barrier::wait", SIGN_BARRIER}, /* Rust */
	{"Barrier.wait", SIGN_BARRIER},  /* Python */
	{"CyclicBarrier.", SIGN_BARRIER},
	{"array::Channel<T>::send", SIGN_FULL_QUEUE}, /* Rust */
	{"array::Channel<T>>::send", SIGN_FULL_QUEUE},
	{"BlockingQueue.put(", SIGN_FULL_QUEUE}, /* Java */
	{"py::Queue.put", SIGN_FULL_QUEUE},
	{"runtime.futex", SIGN_SCHEDULER | SIGN_NAPS_WHEN_IDLE}, /* Go */
	{"runtime.usleep", SIGN_NAPS_WHEN_IDLE},
	{"tokio::runtime", SIGN_SCHEDULER},
	{"res_context_send", SIGN_RESOLVER},
	{"getaddrinfo", SIGN_RESOLVER},
	{"acquire", SIGN_TAKES_LOCK},
	{"Acquire", SIGN_TAKES_LOCK},
	{"Lock", SIGN_TAKES_LOCK},
	{"_lock", SIGN_TAKES_LOCK},
	{"::lock", SIGN_TAKES_LOCK},
	{".lock", SIGN_TAKES_LOCK},
};

/* Each matches any module whose path contains it. All but the last wait by polling. */
static const struct sign_row module_rows[] = {
	{"libgomp", SIGN_TEAM},    {"libomp.", SIGN_TEAM},
	{"libmpich", SIGN_MPI},    {"libmpi.", SIGN_MPI},
	{"libopen-pal", SIGN_MPI}, {"libucp.", SIGN_MPI},
	{"libuct.", SIGN_MPI},     {"_queue.cpython", SIGN_PYTHON_QUEUE},
};

static unsigned signs_of(const struct frame *frame)
{
	for (size_t i = 0; frame->module && i < COUNT_OF(module_rows); i++)
		if (strstr(frame->module, module_rows[i].pattern))
			return module_rows[i].signs;
	if (!frame->function)
		return 0;
	if (frame->kind == FRAME_KERNEL) {
		const struct sign_row *row = row_of_frame(PATTERN_TABLE(kernel_rows), frame, NULL);
		return row ? row->signs : 0;
	}
	for (size_t i = 0; i < COUNT_OF(user_rows); i++)
		if (strstr(frame->function, user_rows[i].pattern))
			return user_rows[i].signs;
	return 0;
}

unsigned read_signs(struct frames frames, struct sign_cache *cache)
{
	enum { IS_READ = 1 << 30 };
	unsigned signs = 0;
	for (uint32_t i = 0; i < frames.count; i++) {
		uint32_t *known = vec_slot(&cache->by_frame, frames.items[i]->id);
		*known = *known ?: signs_of(frames.items[i]) | IS_READ;
		/* Both sorts of function also call the program's work. */
		signs = (signs & ~(SIGN_TEAM | SIGN_TAKES_LOCK)) | *known;
	}
	return signs & ~IS_READ;
}

enum title_sign title_sign_of(const char *title)
{
	static const struct {
		const char *start, *end;
		enum title_sign sign;
	} rows[] = {
		{"postgres: ", " waiting", TITLE_AWAITS_LOCK},
		{"postgres: ", " idle in transaction", TITLE_KEEPS_LOCKS},
	};
	for (size_t i = 0; i < COUNT_OF(rows); i++)
		if (slice_starts_with(slice_of(title), rows[i].start) &&
		    slice_ends_with(slice_of(title), rows[i].end))
			return rows[i].sign;
	return TITLE_PLAIN;
}

/* By the start of the name, or all of it for a command. */
static const struct program_row {
	const char *name;
	struct program_meaning meaning;
} programs[] = {
	{"postgres", {PROGRAM_DATABASE, .polls = POLLS_NEVER}},
	{"mysqld", {PROGRAM_DATABASE, .polls = POLLS_NEVER}},
	{"mariadbd", {PROGRAM_DATABASE, .polls = POLLS_NEVER}},
	{"memcached", {PROGRAM_DATABASE, .polls = POLLS_NEVER}},
	{"php-fpm", {PROGRAM_APPLICATION, .polls = POLLS_NEVER}},
	{"mongod", {PROGRAM_DATABASE, .polls = POLLS_USUAL}},
	{"redis-server", {PROGRAM_DATABASE, .polls = POLLS_USUAL}},
	{"valkey-server", {PROGRAM_DATABASE, .polls = POLLS_USUAL}},
	{"gearmand", {PROGRAM_DATABASE, .polls = POLLS_USUAL}},
	{"etcd", {PROGRAM_DATABASE, .polls = POLLS_USUAL}},
	{"nginx", {.is_proxy = true}},
	{"haproxy", {.is_proxy = true}},
	{"envoy", {.is_proxy = true}},
	{"caddy", {.is_proxy = true}},
	{"lighttpd", {.is_proxy = true}},
	{"apache2", {.is_proxy = true}},
	{"httpd", {.is_proxy = true}},
	{"pgbouncer", {PROGRAM_POOLER, .is_proxy = true}},
	{"beanstalkd", {.polls = POLLS_USUAL}},
	{"mosquitto", {.polls = POLLS_USUAL}},
	{"dbus-", {.polls = POLLS_USUAL}},
	{"pgbench", {.sort = PROGRAM_CLIENT}},
	{"psql", {.sort = PROGRAM_CLIENT}},
	{"sysbench", {.sort = PROGRAM_CLIENT}},
	{"wrk", {.sort = PROGRAM_CLIENT}},
	{"redis-benchmark", {.sort = PROGRAM_CLIENT}},
	{"redis-cli", {.sort = PROGRAM_CLIENT}},
	{"sh", {.is_shell = true}},
	{"bash", {.is_shell = true}},
	{"dash", {.is_shell = true}},
	{"zsh", {.is_shell = true}},
	{"sleep", {.only_sleeps = true}},
	{"make", {.jobs = JOBS_MAYBE_TOGETHER}},
	{"xargs", {.jobs = JOBS_MAYBE_TOGETHER}},
	{"ninja", {.jobs = JOBS_TOGETHER}},
	{"parallel", {.jobs = JOBS_TOGETHER}},
	{"wget", {.sort = PROGRAM_CLIENT}},
	{"curl", {.sort = PROGRAM_CLIENT}},
};

struct program_meaning program_meaning_of(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(programs); i++)
		if (programs[i].meaning.is_shell || programs[i].meaning.only_sleeps ||
		                    programs[i].meaning.jobs
		            ? !strcmp(name, programs[i].name)
		            : slice_starts_with(slice_of(name), programs[i].name))
			return programs[i].meaning;
	return (struct program_meaning){0};
}
