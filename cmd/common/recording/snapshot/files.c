/* A process's open files and their locks. */
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "look.h"

static void describe(struct look *look, int folder, struct snapshot_file *file)
{
	if (file->kind == FILE_SOCKET) {
		look_at_network(look, folder);
		return;
	}
	char path[PATH_MAX];
	ssize_t length =
		readlinkat(folder, format_short("fd/%d", file->descriptor).text, path, sizeof path);
	if (length > 0 && path[0] == '/')
		file->path = look_keep(look, (struct slice){path, length});

	/* Unlike /proc/locks, this follows a lock to the children that inherited it. */
	struct slice details =
		look_read(look, folder, format_short("fdinfo/%d", file->descriptor).text);
	struct slice flags = value_of(details, "flags:");
	uint64_t access = next_number(&flags, 8) & O_ACCMODE;
	file->reads = access != O_WRONLY;
	file->writes = access != O_RDONLY;
	file->holds_lock = value_of(details, "lock:").length;
}

void look_at_files(struct look *look, int folder, struct snapshot_process *process)
{
	SCOPED(numbers) descriptors = list_numbers(folder, "fd");
	VEC_EACH (descriptor, &descriptors.list) {
		struct snapshot_file file = {.descriptor = *descriptor};
		if (!look_at_descriptor(look, folder, &file))
			continue;
		describe(look, folder, &file);
		vec_push(&process->files, file);
	}
}

bool look_at_descriptor(struct look *look, int folder, struct snapshot_file *file)
{
	struct statx status;
	++*look->steps;
	if (statx(folder, format_short("fd/%d", file->descriptor).text, AT_STATX_DONT_SYNC,
	          STATX_TYPE | STATX_INO, &status) != 0)
		return false;
	file->inode = status.stx_ino;
	file->device = device_number(status.stx_dev_major, status.stx_dev_minor);
	file->kind = S_ISSOCK(status.stx_mode)   ? FILE_SOCKET
	             : S_ISFIFO(status.stx_mode) ? FILE_PIPE
	                                         : FILE_REGULAR;
	return file->kind != FILE_REGULAR || S_ISREG(status.stx_mode) || S_ISDIR(status.stx_mode);
}

/* A lock's line is followed by those of its waiters: "1: -> FLOCK ADVISORY WRITE PID DEV:INODE". */
void look_at_lock_queue(struct look *look)
{
	int32_t holder = 0;
	for (struct slice text = look_read(look, AT_FDCWD, "/proc/locks"); text.length;) {
		struct slice line = slice_split(&text, '\n');
		next_word(&line);
		bool waits = slice_is(next_word(&line), "->");
		for (int skipped = 0; skipped < 2 + waits; skipped++)
			next_word(&line);
		int32_t pid = (int32_t)next_number(&line, 10);
		slice_split(&line, ':');
		slice_split(&line, ':');
		uint64_t inode = next_number(&line, 10);
		holder = waits ? holder : pid;
		const struct snapshot_process *waiter =
			waits ? snapshot_process(look->snapshot, pid) : NULL;
		for (size_t i = 0; waiter && i < waiter->files.count; i++)
			if (waiter->files.items[i].inode == inode)
				waiter->files.items[i].blocker = holder;
	}
}
