#include "model/snapshot.h"

enum { LONGEST_CYCLE = 64 };

/* One process's descriptor for a file. */
struct snapshot_use {
	const struct snapshot_process *process;
	const struct snapshot_file *file;
};

void snapshot_process_deinit(struct snapshot_process *process)
{
	vec_deinit(&process->threads);
	vec_deinit(&process->stacks);
	vec_deinit(&process->files);
	vec_deinit(&process->mappings);
}

void snapshot_deinit(struct snapshot *snapshot)
{
	VEC_EACH (process, &snapshot->processes)
		snapshot_process_deinit(process);
	vec_deinit(&snapshot->processes);
	vec_deinit(&snapshot->cgroups);
	vec_deinit(&snapshot->devices);
	vec_deinit(&snapshot->uses);
	int_map_deinit(&snapshot->by_pid);
	int_map_deinit(&snapshot->by_tid);
	arena_deinit(&snapshot->strings);
}

static int by_inode(const void *a, const void *b)
{
	const struct snapshot_use *left = a, *right = b;
	return COMPARE(left->file->inode, right->file->inode)
	               ?: COMPARE(left->process->pid, right->process->pid)
	                  ?: COMPARE(left->file->descriptor, right->file->descriptor);
}

static int by_descriptor(const void *a, const void *b)
{
	const struct snapshot_file *left = a, *right = b;
	return COMPARE(left->descriptor, right->descriptor);
}

/* Where an id was used twice, the later process has it. */
void snapshot_index(struct snapshot *snapshot)
{
	snapshot->uses.count = 0;
	for (uint32_t index = 0; index < snapshot->processes.count; index++) {
		struct snapshot_process *process = &snapshot->processes.items[index];
		int_map_set_id(&snapshot->by_pid, (uint32_t)process->pid, index);
		for (uint32_t i = 0; i < process->threads.count; i++)
			int_map_set(&snapshot->by_tid, (uint32_t)process->threads.items[i].tid,
			            pair_key(index + 1, i));
		vec_sort(&process->files, by_descriptor);
		VEC_EACH (file, &process->files)
			vec_push(&snapshot->uses, (struct snapshot_use){process, file});
	}
	vec_sort(&snapshot->uses, by_inode);
}

const struct snapshot_process *snapshot_process(const struct snapshot *snapshot, int32_t pid)
{
	uint32_t place = snapshot ? int_map_id(&snapshot->by_pid, (uint32_t)pid) : NO_ID;
	return place == NO_ID ? NULL : &snapshot->processes.items[place];
}

const struct snapshot_thread *snapshot_thread(const struct snapshot *snapshot, int32_t tid,
                                              const struct snapshot_process **process)
{
	uint64_t place = snapshot ? int_map_get(&snapshot->by_tid, (uint32_t)tid) : 0;
	const struct snapshot_process *found =
		place ? &snapshot->processes.items[(place >> 32) - 1] : NULL;
	if (process)
		*process = found;
	return found ? &found->threads.items[(uint32_t)place] : NULL;
}

const struct snapshot_file *snapshot_awaited_file(const struct snapshot_process *process,
                                                  const struct snapshot_thread *thread)
{
	bool takes_descriptor = thread->call == CALL_READ || thread->call == CALL_WRITE ||
	                        thread->call == CALL_FILE_LOCK || thread->call == CALL_CONNECT;
	struct snapshot_file key = {.descriptor = (int32_t)thread->subject};
	return takes_descriptor && process->files.count
	               ? bsearch(&key, process->files.items, process->files.count, sizeof key,
	                         by_descriptor)
	               : NULL;
}

enum task_state snapshot_task_state(const struct snapshot_process *process,
                                    const struct snapshot_thread *thread)
{
	switch (thread->state[0]) {
	case 'S':
		return process->is_frozen ? TASK_STOPPED : TASK_SLEEPING;
	case 'D':
		return process->is_frozen ? TASK_STOPPED : TASK_UNINTERRUPTIBLE;
	case 'T':
	case 't':
		return TASK_STOPPED;
	case 'R':
		return TASK_RUNNABLE;
	default:
		return TASK_UNKNOWN;
	}
}

struct uses {
	const struct snapshot_use *items;
	size_t count;
};

static struct uses uses_of(const struct snapshot *snapshot, uint64_t inode)
{
	size_t low = 0, high = snapshot && inode ? snapshot->uses.count : 0, total = high;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (snapshot->uses.items[middle].file->inode < inode)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < total && snapshot->uses.items[high].file->inode == inode)
		high++;
	return high > low ? (struct uses){snapshot->uses.items + low, high - low}
	                  : (struct uses){0};
}

static bool is_other_end(const struct snapshot_hold *hold, const struct snapshot_file *other)
{
	const struct snapshot_file *own = hold->file;
	if (own->kind != other->kind || own->device != other->device || own == other)
		return false;
	if (hold->call == CALL_FILE_LOCK)
		return other->holds_lock;
	return own->kind == FILE_SOCKET ||
	       (own->kind == FILE_PIPE && (hold->call == CALL_READ ? other->writes : other->reads));
}

/* A parent that only waits for its children has passed the descriptor on to them. */
static int claim_of(const struct snapshot_process *process, const struct snapshot_process *waiter,
                    const struct snapshot_hold *hold)
{
	if (process == waiter)
		return 1;
	if (process->threads.count == 1 && process->threads.items[0].call == CALL_CHILD)
		return 2;
	return process->pid == hold->file->blocker ? 4 : 3;
}

static void find_other_end(const struct snapshot *snapshot, const struct snapshot_process *waiter,
                           struct snapshot_hold *hold)
{
	const struct snapshot_file *own = hold->file;
	struct uses uses = uses_of(snapshot, own->kind == FILE_SOCKET ? own->peer : own->inode);
	const struct snapshot_process *latest = NULL;
	int best = 0;
	for (size_t i = 0; i < uses.count; i++) {
		const struct snapshot_process *process = uses.items[i].process;
		if (process == latest || !is_other_end(hold, uses.items[i].file))
			continue;
		latest = process;
		int claim = claim_of(process, waiter, hold);
		if (claim > best) {
			best = claim;
			hold->process = process;
			hold->holders = 0;
		}
		hold->holders += claim == best;
	}
	hold->is_unread =
		own->peer_has_unread || (own->kind == FILE_PIPE && hold->call == CALL_WRITE);
}

/* A poll may be for any of a process's sockets, but only an unread one shows who is in its way. */
static const struct snapshot_file *unread_socket(const struct snapshot_process *process)
{
	VEC_EACH (file, &process->files)
		if (file->peer_has_unread && !file->was_accepted)
			return file;
	return NULL;
}

static void find_child(const struct snapshot *snapshot, const struct snapshot_process *parent,
                       const struct snapshot_thread *thread, struct snapshot_hold *hold)
{
	VEC_EACH (process, &snapshot->processes) {
		if (process->parent == parent->pid && process->threads.count &&
		    process->is_gone == parent->is_gone &&
		    (!thread->owner || thread->owner == process->pid)) {
			hold->process = process;
			hold->holders++;
		}
	}
}

bool snapshot_find_hold(const struct snapshot *snapshot, int32_t tid, struct snapshot_hold *hold)
{
	const struct snapshot_process *process;
	const struct snapshot_thread *thread = snapshot_thread(snapshot, tid, &process);
	if (!thread || thread->call > CALL_SEMAPHORE ||
	    snapshot_task_state(process, thread) == TASK_STOPPED)
		return false;
	*hold = (struct snapshot_hold){.call = (enum snapshot_call)thread->call};
	if (call_is_futex(thread->call) || thread->call == CALL_SEMAPHORE) {
		hold->thread = snapshot_thread(snapshot, thread->owner, &hold->process);
		hold->holders = hold->thread != NULL;
		return thread->call != CALL_FUTEX;
	}
	hold->file = thread->call == CALL_POLL ? unread_socket(process)
	                                       : snapshot_awaited_file(process, thread);
	if (thread->call == CALL_CHILD)
		find_child(snapshot, process, thread, hold);
	else if (hold->file && (hold->file->kind != FILE_REGULAR || thread->call == CALL_FILE_LOCK))
		find_other_end(snapshot, process, hold);
	else
		return false;
	if (hold->process && hold->process->threads.count)
		hold->thread = hold->process->threads.items;
	return true;
}

bool snapshot_find_unread(const struct snapshot *snapshot, int32_t pid, struct snapshot_hold *hold)
{
	const struct snapshot_process *process = snapshot_process(snapshot, pid);
	*hold = (struct snapshot_hold){CALL_POLL, .file = process ? unread_socket(process) : NULL};
	if (hold->file)
		find_other_end(snapshot, process, hold);
	return hold->file;
}

static bool is_deadlocked(const struct snapshot *snapshot, const struct snapshot_thread *first)
{
	const struct snapshot_thread *thread = first;
	for (int links = 0;
	     thread && thread->owner && call_is_futex(thread->call) && links < LONGEST_CYCLE;
	     links++)
		if ((thread = snapshot_thread(snapshot, thread->owner, NULL)) == first)
			return true;
	return false;
}

const struct snapshot_thread *snapshot_hung_thread(const struct snapshot *snapshot,
                                                   const struct snapshot_process *process)
{
	VEC_EACH (thread, &process->threads)
		if ((thread == process->threads.items &&
		     snapshot_task_state(process, thread) == TASK_STOPPED) ||
		    is_deadlocked(snapshot, thread))
			return thread;
	return NULL;
}

const struct snapshot_thread *snapshot_blocked_in_cycle(const struct snapshot *snapshot,
                                                        int32_t tid)
{
	const struct snapshot_thread *blocked = NULL;
	struct snapshot_hold hold;
	for (int32_t at = tid, links = 0; links < LONGEST_CYCLE; at = hold.thread->tid, links++) {
		/* A poll may be for other things too. */
		if (!snapshot_find_hold(snapshot, at, &hold) || hold.call == CALL_POLL ||
		    hold.holders != 1 || hold.process->threads.count != 1)
			return NULL;
		if (hold.thread->tid == tid)
			return blocked;
		if (!blocked &&
		    (hold.thread->call == CALL_WRITE || hold.thread->call == CALL_FILE_LOCK))
			blocked = hold.thread;
	}
	return NULL;
}

bool snapshot_serves(const struct snapshot *snapshot, int32_t server, int32_t client)
{
	const struct snapshot_process *caller = snapshot_process(snapshot, client);
	for (size_t at = 0; caller && at < caller->files.count; at++) {
		struct uses uses = uses_of(snapshot, caller->files.items[at].peer);
		for (size_t i = 0; i < uses.count; i++)
			if (uses.items[i].process->pid == server &&
			    uses.items[i].file->kind == FILE_SOCKET &&
			    (uses.items[i].file->was_accepted || uses.items[i].file->listens))
				return true;
	}
	return false;
}

const struct snapshot_process *snapshot_only_client(const struct snapshot *snapshot, int32_t pid)
{
	const struct snapshot_process *session = snapshot_process(snapshot, pid);
	struct snapshot_hold hold = {.call = CALL_POLL};
	for (size_t i = 0; session && i < session->files.count; i++) {
		if (!session->files.items[i].was_accepted)
			continue;
		if (hold.file)
			return NULL;
		hold.file = &session->files.items[i];
	}
	if (hold.file)
		find_other_end(snapshot, session, &hold);
	return hold.holders == 1 ? hold.process : NULL;
}

bool snapshot_has_waiting_clients(const struct snapshot_process *process)
{
	for (size_t i = 0; process && i < process->files.count; i++) {
		const struct snapshot_file *file = &process->files.items[i];
		if (file->has_unread && (file->listens || file->was_accepted))
			return true;
	}
	return false;
}

bool snapshot_takes_datagrams(const struct snapshot *snapshot, int32_t pid)
{
	enum { FIRST_EPHEMERAL_PORT = 32768 };
	const struct snapshot_process *process = snapshot_process(snapshot, pid);
	for (size_t i = 0; process && i < process->files.count; i++) {
		const struct snapshot_file *file = &process->files.items[i];
		const char *port = strrchr(file->path, ':');
		if (port && *file->remote == '*' &&
		    strtoul(port + 1, NULL, 10) < FIRST_EPHEMERAL_PORT)
			return true;
	}
	return false;
}

bool snapshot_has_called(const struct snapshot_process *process)
{
	VEC_EACH (file, &process->files)
		if (file->kind == FILE_SOCKET && !file->listens && !file->was_accepted)
			return true;
	return false;
}

bool snapshot_listens(const struct snapshot *snapshot, int32_t pid)
{
	const struct snapshot_process *process = snapshot_process(snapshot, pid);
	for (size_t i = 0; process && i < process->files.count; i++)
		if (process->files.items[i].listens)
			return true;
	return false;
}

const char *snapshot_label(const struct snapshot *snapshot, int32_t pid)
{
	const struct snapshot_process *process = snapshot_process(snapshot, pid);
	const char *label = !process ? ""
	                    : snapshot->shows_command_lines && *process->command_line
	                            ? process->command_line
	                            : process->label;
	return strchr(label, ' ') ? label : NULL;
}

/* On btrfs and overlays, stat and the kernel's events give a file different made-up devices. */
const char *snapshot_path(const struct snapshot *snapshot, uint32_t device, uint64_t inode)
{
	struct uses uses = uses_of(snapshot, inode);
	const char *likely = NULL;
	for (size_t i = 0; i < uses.count; i++) {
		const struct snapshot_file *file = uses.items[i].file;
		if (file->kind == FILE_REGULAR && file->device == device)
			return file->path;
		if (file->holds_lock && !(device >> DEVICE_MINOR_BITS) &&
		    !(file->device >> DEVICE_MINOR_BITS))
			likely = file->path;
	}
	return likely;
}

const char *snapshot_device_name(const struct snapshot *snapshot, uint32_t device)
{
	for (size_t i = 0; snapshot && i < snapshot->devices.count; i++)
		if (snapshot->devices.items[i].device == device)
			return snapshot->devices.items[i].name;
	return NULL;
}

const struct snapshot_cgroup *snapshot_cgroup(const struct snapshot *snapshot, const char *path)
{
	for (size_t i = 0; snapshot && path && i < snapshot->cgroups.count; i++)
		if (strcmp(snapshot->cgroups.items[i].path, path) == 0)
			return &snapshot->cgroups.items[i];
	return NULL;
}

const struct snapshot_cgroup *snapshot_cgroup_above(const struct snapshot *snapshot,
                                                    const char *path,
                                                    const struct snapshot_cgroup *inner)
{
	const struct snapshot_cgroup *nearest = NULL;
	for (size_t i = 0; snapshot && path && i < snapshot->cgroups.count; i++) {
		const struct snapshot_cgroup *cgroup = &snapshot->cgroups.items[i];
		size_t length = strlen(cgroup->path);
		bool contains = length && !strncmp(path, cgroup->path, length) &&
		                (length == 1 || !path[length] || path[length] == '/');
		if (contains && (!inner || length < strlen(inner->path)) &&
		    (!nearest || length > strlen(nearest->path)))
			nearest = cgroup;
	}
	return nearest;
}
