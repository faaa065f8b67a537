/* Whatever is read answers every question, and can be written and read again. */
#include "parsers/snapshot.h"

#include <assert.h>

#include "fuzz.h"
#include "render/snapshot.h"

static bool can_read(struct slice text, struct snapshot *snapshot)
{
	OWNED(input) input = input_from_memory("fuzz", text);
	struct error *error = snapshot_read(input, snapshot);
	bool is_read = !error;
	error_destroy(error);
	return is_read;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(snapshot) snapshot = {0};
	if (!can_read((struct slice){(const char *)data, size}, &snapshot))
		return 0;
	VEC_EACH (process, &snapshot.processes) {
		struct snapshot_hold hold;
		VEC_EACH (thread, &process->threads)
			if (snapshot_find_hold(&snapshot, thread->tid, &hold) && hold.process)
				snapshot_serves(&snapshot, hold.process->pid, process->pid);
		VEC_EACH (file, &process->files)
			snapshot_path(&snapshot, (uint32_t)file->device, file->inode);
		snapshot_hung_thread(&snapshot, process);
		snapshot_find_unread(&snapshot, process->pid, &hold);
		snapshot_label(&snapshot, process->pid);
		snapshot_cgroup(&snapshot, process->cgroup);
	}

	AUTO_FREE char *json = NULL;
	size_t length;
	FILE *out = open_memstream(&json, &length);
	snapshot_write(out, &snapshot);
	fclose(out);
	SCOPED(snapshot) again = {0};
	bool is_read = can_read((struct slice){json, length}, &again);
	assert(is_read && again.processes.count == snapshot.processes.count);
	return 0;
}
