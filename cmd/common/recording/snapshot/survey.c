#include "survey.h"

#include <unistd.h>

#include "base/text.h"

enum { LONGEST_CHAIN = 8 }; /* of holders outside the recording */

struct candidate {
	int32_t pid, parent;
	uint64_t born_ns;
	bool is_taken, has_inodes;
	VEC(uint64_t) inodes;
};

struct round {
	const struct survey *survey;
	struct look *look;
	VEC(struct candidate) candidates;
	struct int_map wanted_inodes, wanted_pids, wanted_parents;
};

static void round_deinit(struct round *round)
{
	VEC_EACH (candidate, &round->candidates)
		vec_deinit(&candidate->inodes);
	vec_deinit(&round->candidates);
	int_map_deinit(&round->wanted_inodes);
	int_map_deinit(&round->wanted_pids);
	int_map_deinit(&round->wanted_parents);
}

/* Returns /proc/PID, or -1. */
static int enter(const struct round *round, int32_t pid, bool *is_careful)
{
	*round->survey->current = pid;
	*is_careful = round->survey->is_all_careful || int_map_get(&round->survey->careful, pid);
	return open(format_short("/proc/%d", pid).text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static void take(struct round *round, struct candidate *candidate, bool is_recorded)
{
	struct look *look = round->look;
	bool is_careful;
	int folder = enter(round, candidate->pid, &is_careful);
	candidate->is_taken = true;
	if (folder < 0)
		return;
	struct snapshot_process process = {candidate->pid, candidate->parent,
	                                   .seen_from = monotonic_now(),
	                                   .is_recorded = is_recorded};
	struct command_words words;
	if (!is_careful && look_at_command(look, folder, &words)) {
		process.label = look_keep(look, slice_of(words.label));
		process.command_line = look_keep(look, slice_of(words.line));
	}
	look_at_cgroup(look, folder, &process);
	look_at_threads(look, folder, &process, is_careful);
	if (!is_careful)
		look_at_files(look, folder, &process);
	process.seen_until = monotonic_now();

	/* A process that was killed meanwhile has shown only its death. */
	int32_t witness = process.threads.count ? process.threads.items[0].tid : process.pid;
	struct task_status status =
		look_at_status(look, folder, format_short("task/%d/stat", witness).text);
	process.name = look_keep(look, status.name);
	if (status.is_dying)
		snapshot_process_deinit(&process);
	else
		vec_push(&look->snapshot->processes, process);
	close(folder);
}

static bool is_recorders_own(const struct round *round, int32_t pid, int32_t parent,
                             struct int_map *own)
{
	bool is_own = pid != round->survey->command &&
	              (pid == round->survey->recorder || int_map_get(own, parent));
	if (is_own)
		int_map_set(own, pid, true);
	return is_own;
}

/* Idle kernel threads would only fill every picture. */
static void list_candidates(struct round *round)
{
	SCOPED(numbers) pids = list_numbers(AT_FDCWD, "/proc");
	SCOPED(int_map) own = {0};
	VEC_EACH (pid, &pids.list) {
		struct task_status status =
			look_at_status(round->look, AT_FDCWD,
		                       format_short("/proc/%d/task/%d/stat", *pid, *pid).text);
		if (status.state && (!status.is_kernel || status.state == 'D') &&
		    !is_recorders_own(round, *pid, status.parent, &own))
			vec_push(&round->candidates, (struct candidate){*pid, status.parent,
			                                                .born_ns = status.born_ns});
	}
}

static void take_recorded(struct round *round)
{
	const struct survey *survey = round->survey;
	SCOPED(int_map) family = {0};
	VEC_EACH (root, &survey->roots.list)
		int_map_set(&family, *root, true);
	/* Ids wrap around, so a child may be listed before its parent. */
	for (bool has_grown = true; has_grown;) {
		has_grown = false;
		VEC_EACH (candidate, &round->candidates) {
			bool is_new_child =
				int_map_get(&family, candidate->parent) &&
				(candidate->born_ns > survey->start_ns || survey->is_all_new);
			if (candidate->is_taken || !(survey->takes_all || is_new_child ||
			                             int_map_get(&family, candidate->pid)))
				continue;
			int_map_set(&family, candidate->pid, has_grown = true);
			take(round, candidate, true);
		}
	}
}

static void note_wants(struct round *round, const struct snapshot_process *process)
{
	VEC_EACH (file, &process->files)
		if (file->peer && (process->is_recorded || file->peer_has_unread))
			int_map_set(&round->wanted_inodes, file->peer, true);
	VEC_EACH (thread, &process->threads) {
		const struct snapshot_file *file = snapshot_awaited_file(process, thread);
		if (file &&
		    (file->kind == FILE_PIPE || file->peer || thread->call == CALL_FILE_LOCK))
			int_map_set(&round->wanted_inodes, file->peer ?: file->inode, true);
		if (thread->call == CALL_CHILD)
			int_map_set(&round->wanted_parents, process->pid, true);
		if ((thread->call == CALL_MUTEX || thread->call == CALL_SEMAPHORE) &&
		    thread->owner && !snapshot_thread(round->look->snapshot, thread->owner, NULL)) {
			struct slice leader = value_of(
				look_read(round->look, AT_FDCWD,
			                  format_short("/proc/%d/status", thread->owner).text),
				"Tgid:");
			int_map_set(&round->wanted_pids, next_number(&leader, 10), true);
		}
	}
}

static void read_inodes(struct round *round, struct candidate *candidate)
{
	bool is_careful;
	int folder = enter(round, candidate->pid, &is_careful);
	candidate->has_inodes = true;
	if (folder < 0)
		return;
	SCOPED(numbers) descriptors = is_careful ? (struct numbers){0} : list_numbers(folder, "fd");
	VEC_EACH (descriptor, &descriptors.list) {
		struct snapshot_file file = {.descriptor = *descriptor};
		if (look_at_descriptor(round->look, folder, &file))
			vec_push(&candidate->inodes, file.inode);
	}
	close(folder);
}

static bool is_wanted(struct round *round, struct candidate *candidate)
{
	if (round->wanted_inodes.count && !candidate->has_inodes)
		read_inodes(round, candidate);
	VEC_EACH (inode, &candidate->inodes)
		if (int_map_get(&round->wanted_inodes, *inode))
			return true;
	return int_map_get(&round->wanted_pids, candidate->pid) ||
	       int_map_get(&round->wanted_parents, candidate->parent);
}

void survey_processes(const struct survey *survey, struct look *look)
{
	SCOPED(round) round = {.survey = survey, .look = look};
	struct snapshot *snapshot = look->snapshot;
	size_t done = snapshot->processes.count;
	list_candidates(&round);
	take_recorded(&round);
	for (int link = 0; link <= LONGEST_CHAIN && done < snapshot->processes.count; link++) {
		snapshot_index(snapshot);
		for (; done < snapshot->processes.count; done++) {
			struct snapshot_process *process = &snapshot->processes.items[done];
			VEC_EACH (file, &process->files)
				if (file->kind == FILE_SOCKET)
					look_at_socket(look, file);
			note_wants(&round, process);
		}
		VEC_EACH (candidate, &round.candidates)
			if (link < LONGEST_CHAIN && !candidate->is_taken &&
			    is_wanted(&round, candidate))
				take(&round, candidate, false);
	}
	look_at_lock_queue(look);
}
