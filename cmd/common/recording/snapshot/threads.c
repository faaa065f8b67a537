/* Where each thread of a process stands, and what it waits on. */
#include <inttypes.h>
#include <linux/futex.h>
#include <sys/sem.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "java.h"
#include "look.h"

enum { STACK_BYTES = 32 << 10, ARGUMENTS = 6, LARGEST_TID = 1 << 22 };

/* Naming a kernel stack is slow, so past this many threads, equal calls are taken to have one. */
enum { THREADS_READ_IN_FULL = 256 };

struct region {
	uint64_t start, end;
	bool is_code;
};

struct reader {
	struct look *look;
	int folder;
	struct snapshot_process *process;
	bool is_careful;
	VEC(struct region) regions;
	struct int_map outer_tids; /* by the tid that a process in a pid namespace knows */
	struct interner stacks;
	struct int_map kernel_stack_of_pc;
	struct snapshot_mapping libjvm; /* its path is NULL if there is none */
};

static void reader_deinit(struct reader *reader)
{
	vec_deinit(&reader->regions);
	int_map_deinit(&reader->outer_tids);
	interner_deinit(&reader->stacks);
	int_map_deinit(&reader->kernel_stack_of_pc);
}

static void read_regions(struct reader *reader)
{
	for (struct slice text = look_read(reader->look, reader->folder, "maps"); text.length;) {
		struct slice line = slice_split(&text, '\n'), start = slice_split(&line, '-');
		struct snapshot_mapping mapping = {.start = next_number(&start, 16)};
		mapping.end = next_number(&line, 16);
		bool is_code = memchr(next_word(&line).data, 'x', 3);
		vec_push(&reader->regions, (struct region){mapping.start, mapping.end, is_code});
		bool begins_jvm = !reader->libjvm.path && slice_ends_with(line, "/libjvm.so");
		bool is_kept = is_code && !reader->process->is_recorded;
		if (!begins_jvm && !is_kept)
			continue;
		mapping.offset = next_number(&line, 16);
		struct slice minor = next_word(&line), major = slice_split(&minor, ':');
		mapping.device = device_number(next_number(&major, 16), next_number(&minor, 16));
		mapping.inode = next_number(&line, 10);
		mapping.path = look_keep(reader->look, slice_trim(line));
		if (begins_jvm)
			reader->libjvm = mapping;
		if (is_kept)
			vec_push(&reader->process->mappings, mapping);
	}
}

static int compare_with_region(const void *key, const void *item)
{
	const struct region *region = item;
	uint64_t address = *(const uint64_t *)key;
	return address < region->start ? -1 : address >= region->end;
}

static const struct region *region_at(const struct reader *reader, uint64_t address)
{
	return reader->regions.count && address >= reader->regions.items[0].start
	               ? bsearch(&address, reader->regions.items, reader->regions.count,
	                         sizeof(struct region), compare_with_region)
	               : NULL;
}

/* Returns how many bytes it got. */
static size_t read_memory(const struct reader *reader, int32_t tid, uint64_t address, void *bytes,
                          size_t length)
{
	return reader->is_careful ? 0 : look_at_memory(reader->look, tid, address, bytes, length);
}

static void append_stack_words(const struct reader *reader, const struct snapshot_thread *thread,
                               struct buffer *out)
{
	uint64_t words[STACK_BYTES / sizeof(uint64_t)];
	const struct region *stack = region_at(reader, thread->sp);
	size_t length = stack ? read_memory(reader, thread->tid, thread->sp, words,
	                                    MIN(sizeof words, stack->end - thread->sp))
	                      : 0;
	for (size_t i = 0; i < length / sizeof *words; i++) {
		const struct region *target = region_at(reader, words[i]);
		if (words[i] - thread->sp < length)
			buffer_printf(out, " %zx+%" PRIx64, i * sizeof *words,
			              words[i] - thread->sp);
		else if (target && target->is_code)
			buffer_printf(out, " %zx:%" PRIx64, i * sizeof *words, words[i]);
	}
}

/* Only root may read the whole stack. Others get its innermost function. */
static const char *read_kernel_stack(struct reader *reader, int32_t tid)
{
	SCOPED(buffer) names = {0};
	struct slice text = reader->is_careful ? slice_of("")
	                                       : look_read(reader->look, reader->folder,
	                                                   format_short("task/%d/stack", tid).text);
	while (text.length) {
		struct slice line = slice_split(&text, '\n');
		next_word(&line);
		struct slice place = next_word(&line), name = slice_split(&place, '+');
		buffer_printf(&names, "%s%.*s", names.length ? " " : "", SLICE_ARGS(name));
	}
	if (names.length)
		return look_keep(reader->look, buffer_slice(&names));
	text = look_read(reader->look, reader->folder, format_short("task/%d/wchan", tid).text);
	return slice_is(text, "0") ? "" : look_keep(reader->look, text);
}

static void read_stacks(struct reader *reader, struct snapshot_thread *thread, uint64_t pc)
{
	struct snapshot_process *process = reader->process;
	bool is_usual = process->threads.count > THREADS_READ_IN_FULL && pc &&
	                thread->state[0] == 'S' && call_is_futex(thread->call);
	uint64_t known = is_usual ? int_map_get(&reader->kernel_stack_of_pc, pc) : 0;
	const char *kernel = known ? process->stacks.items[known - 1].kernel
	                           : read_kernel_stack(reader, thread->tid);

	SCOPED(buffer) key = {0};
	buffer_printf(&key, "%s %" PRIx64, kernel, pc);
	size_t words_at = key.length + 1;
	append_stack_words(reader, thread, &key);
	thread->stack = intern(&reader->stacks, buffer_slice(&key)) + 1;
	if (thread->stack > process->stacks.count)
		vec_push(&process->stacks,
		         (struct snapshot_stack){
				 kernel, pc,
				 look_keep(reader->look, slice_from(buffer_slice(&key),
		                                                    MIN(words_at, key.length)))});
	if (is_usual)
		int_map_set(&reader->kernel_stack_of_pc, pc, thread->stack);
}

static bool is_own_thread(const struct reader *reader, uint32_t tid)
{
	return int_map_get(&reader->outer_tids, tid);
}

/*
 * glibc's mutex has its owner in the third word, then its users and its kind. The two words that
 * its read-write lock sleeps on come after two others, and before two of padding and the writer.
 */
static void find_owner(struct reader *reader, struct snapshot_thread *thread)
{
	enum {
		CONTENDED = 2,
		KIND_BITS = 0x3ff,
		PLAIN_KINDS = 4,
		SHARED_KIND = 128,
		WRITE_LOCKED = 3
	};
	uint32_t words[6], lock[7], owner = 0, operation = thread->operation & FUTEX_CMD_MASK;
	if (read_memory(reader, thread->tid, thread->subject, words, sizeof words) != sizeof words)
		return;
	bool is_plain_wait = operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
	bool is_private = thread->operation & FUTEX_PRIVATE_FLAG;
	bool is_mutex = is_plain_wait && thread->value == CONTENDED && words[0] == CONTENDED &&
	                words[2] && words[2] < LARGEST_TID && words[3] && words[3] < LARGEST_TID &&
	                words[4] <= KIND_BITS;
	/* An owner that is none of our threads needs the whole layout to fit. */
	bool is_plainly_mutex = is_mutex && words[1] <= 1 && words[3] == 1 && !words[5] &&
	                        (words[4] & ~SHARED_KIND) < PLAIN_KINDS;
	bool names_owner =
		operation == FUTEX_LOCK_PI || (is_plain_wait && words[0] & FUTEX_WAITERS &&
	                                       words[2] == (words[0] & FUTEX_TID_MASK));

	if (is_plainly_mutex || (is_mutex && is_own_thread(reader, words[2]))) {
		thread->call = CALL_MUTEX;
		owner = words[2];
	} else if (names_owner && words[0] & FUTEX_TID_MASK) {
		thread->call = CALL_MUTEX;
		owner = words[0] & FUTEX_TID_MASK;
	} else if (is_plain_wait && !is_private && words[0] == thread->value &&
	           words[0] > CONTENDED && is_own_thread(reader, words[0])) {
		thread->call = CALL_JOIN;
		owner = words[0];
	} else if (operation == FUTEX_WAIT_BITSET && thread->value == WRITE_LOCKED &&
	           read_memory(reader, thread->tid, (thread->subject & ~UINT64_C(7)) - 8, lock,
	                       sizeof lock) == sizeof lock &&
	           (lock[0] & WRITE_LOCKED) == WRITE_LOCKED && !lock[4] && !lock[5] &&
	           is_own_thread(reader, lock[6])) {
		thread->call = CALL_RWLOCK;
		owner = lock[6];
	}
	/* In a namespace, the id of a thread of another process would be taken for a stranger's. */
	bool is_namespaced = int_map_get(&reader->outer_tids, (uint32_t)reader->process->pid) !=
	                     (uint64_t)reader->process->pid;
	thread->owner = (int32_t)(int_map_get(&reader->outer_tids, owner)
	                                  ?: is_namespaced || is_private ? 0
	                                                                 : owner);
}

/*
 * A semaphore that is taken with SEM_UNDO is a lock, and the process that changed it last has it.
 * Its id means something only in the waiter's namespace.
 */
static void find_taker(struct reader *reader, struct snapshot_thread *thread,
                       const uint64_t arguments[ARGUMENTS])
{
	struct sembuf change;
	struct stat ours, theirs;
	if (read_memory(reader, thread->tid, arguments[1], &change, sizeof change) !=
	            sizeof change ||
	    change.sem_op >= 0 || !(change.sem_flg & SEM_UNDO) ||
	    stat("/proc/self/ns/ipc", &ours) != 0 ||
	    fstatat(reader->folder, "ns/ipc", &theirs, 0) != 0 || ours.st_ino != theirs.st_ino)
		return;
	int taker = semctl((int)arguments[0], change.sem_num, GETPID);
	thread->call = CALL_SEMAPHORE;
	thread->subject = arguments[0];
	thread->owner = MAX(taker, 0);
}

static enum snapshot_call call_of(int64_t number, const uint64_t arguments[ARGUMENTS])
{
	switch (number) {
	case SYS_futex:
		return CALL_FUTEX;
	case SYS_read:
	case SYS_readv:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_recvmmsg:
		return CALL_READ;
	case SYS_write:
	case SYS_writev:
	case SYS_sendto:
	case SYS_sendmsg:
	case SYS_sendmmsg:
	case SYS_sendfile:
		return CALL_WRITE;
	case SYS_connect:
		return CALL_CONNECT;
	case SYS_flock:
		return CALL_FILE_LOCK;
	case SYS_fcntl:
		return (int)arguments[1] == F_SETLKW || (int)arguments[1] == F_OFD_SETLKW
		               ? CALL_FILE_LOCK
		               : CALL_OTHER;
#ifdef SYS_poll
	case SYS_poll:
	case SYS_select:
	case SYS_epoll_wait:
#endif
#ifdef SYS_epoll_pwait2
	case SYS_epoll_pwait2:
#endif
	case SYS_ppoll:
	case SYS_pselect6:
	case SYS_epoll_pwait:
		return CALL_POLL;
	case SYS_wait4:
	case SYS_waitid:
	case SYS_rt_sigsuspend: /* as some shells wait */
		return CALL_CHILD;
	default:
		return CALL_OTHER;
	}
}

/* The file holds a number, six arguments, sp and pc; or -1, sp and pc; or "running". Returns pc. */
static uint64_t read_call(struct reader *reader, struct snapshot_thread *thread)
{
	struct slice rest = look_read(reader->look, reader->folder,
	                              format_short("task/%d/syscall", thread->tid).text);
	if (!rest.length || rest.data[0] == 'r')
		return 0;
	int64_t number = (int64_t)next_number(&rest, 10);
	uint64_t arguments[ARGUMENTS] = {0};
	for (int i = 0; number >= 0 && i < ARGUMENTS; i++)
		arguments[i] = next_number(&rest, 16);
	thread->sp = next_number(&rest, 16);
	/* A 32-bit process numbers its calls differently. */
	thread->call = thread->sp > UINT32_MAX || sizeof(long) < sizeof(uint64_t)
	                       ? call_of(number, arguments)
	                       : CALL_OTHER;
	if (thread->call != CALL_OTHER && thread->call != CALL_POLL && thread->call != CALL_CHILD)
		thread->subject = arguments[0];
	if (number == SYS_wait4 && (int32_t)arguments[0] > 0)
		thread->owner = (int32_t)arguments[0];
	if (number == SYS_semop || number == SYS_semtimedop)
		find_taker(reader, thread, arguments);
	if (thread->call == CALL_FUTEX) {
		thread->operation = (uint32_t)arguments[1];
		thread->value = (uint32_t)arguments[2];
		thread->is_timed = arguments[3];
		find_owner(reader, thread);
	}
	return next_number(&rest, 16);
}

static uint32_t inner_tid(struct reader *reader, int32_t tid)
{
	struct slice status =
		look_read(reader->look, reader->folder, format_short("task/%d/status", tid).text);
	uint32_t innermost = tid;
	for (struct slice ids = value_of(status, "NSpid:"); ids.length;)
		innermost = next_number(&ids, 10);
	return innermost;
}

void look_at_threads(struct look *look, int folder, struct snapshot_process *process,
                     bool is_careful)
{
	SCOPED(reader) reader = {look, folder, process, .is_careful = is_careful};
	SCOPED(numbers) tids = list_numbers(folder, "task");
	bool is_namespaced = inner_tid(&reader, process->pid) != (uint32_t)process->pid;
	VEC_EACH (tid, &tids.list)
		int_map_set(&reader.outer_tids,
		            is_namespaced ? inner_tid(&reader, *tid) : (uint32_t)*tid, *tid);
	if (!is_careful)
		read_regions(&reader);

	VEC_EACH (tid, &tids.list) {
		struct task_status status =
			look_at_status(look, folder, format_short("task/%d/stat", *tid).text);
		if (status.is_dying)
			continue;
		struct snapshot_thread thread = {
			*tid, .name = look_keep(look, status.name),
			.state = look_keep(look, (struct slice){&status.state, 1})};
		if (status.state != 'R')
			read_stacks(&reader, &thread,
			            is_careful || status.is_kernel ? 0
			                                           : read_call(&reader, &thread));
		if (is_namespaced && thread.call == CALL_CHILD)
			thread.owner = 0;
		vec_push(&process->threads, thread);
	}
	if (reader.libjvm.path)
		look_at_java(look, folder, &reader.libjvm, &reader.outer_tids, process);
}
