/* Disks, the limits of cgroups, and the time that a hypervisor took. */
#include <dirent.h>
#include <unistd.h>

#include "base/text.h"
#include "look.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

enum { MOST_CGROUPS = 10000 };

static uint64_t number_in(struct slice text)
{
	return next_number(&text, 10); /* "max" is 0 */
}

static void read_limits(struct look *look, int folder, const char *path,
                        const struct snapshot *before)
{
	struct snapshot_cgroup cgroup = {0};
	struct slice text = look_read(look, folder, "cpu.max");
	cgroup.quota_ns = next_number(&text, 10) * NS_PER_US;
	cgroup.period_ns = cgroup.quota_ns ? next_number(&text, 10) * NS_PER_US : 0;
	cgroup.memory_max = number_in(look_read(look, folder, "memory.max"));
	cgroup.memory_high = number_in(look_read(look, folder, "memory.high"));
	SCOPED(buffer) io = {0};
	for (text = look_read(look, folder, "io.max"); text.length;) {
		struct slice line = slice_split(&text, '\n');
		buffer_printf(&io, "%s%.*s", io.length ? "; " : "", SLICE_ARGS(line));
	}
	if (!cgroup.quota_ns && !cgroup.memory_max && !cgroup.memory_high && !io.length)
		return;
	cgroup.path = look_keep(look, slice_of(path));
	cgroup.io_max = look_keep(look, buffer_slice(&io));
	text = look_read(look, folder, "cpu.stat");
	cgroup.throttled_periods = number_in(value_of(text, "nr_throttled "));
	cgroup.throttled_ns = number_in(value_of(text, "throttled_usec ")) * NS_PER_US;
	const struct snapshot_cgroup *earlier = snapshot_cgroup(before, path);
	if (earlier && earlier->throttled_ns <= cgroup.throttled_ns) {
		cgroup.throttled_periods -= earlier->throttled_periods;
		cgroup.throttled_ns -= earlier->throttled_ns;
	}
	if (cgroup.memory_max || cgroup.memory_high)
		cgroup.refaults = number_in(value_of(look_read(look, folder, "memory.stat"),
		                                     "workingset_refault_file "));
	if (before)
		cgroup.refaults =
			earlier ? cgroup.refaults - MIN(cgroup.refaults, earlier->refaults) : 0;
	vec_push(&look->snapshot->cgroups, cgroup);
}

static void read_cgroups(struct look *look, const struct snapshot *before)
{
	SCOPED(words) paths = {0};
	if (access(CGROUP_ROOT "/cgroup.controllers", F_OK) == 0)
		words_add(&paths, "");
	for (size_t i = 0; i < MIN(paths.list.count, MOST_CGROUPS); i++) {
		const char *path = paths.list.items[i];
		AUTO_FREE char *whole = string_format(CGROUP_ROOT "%s", path);
		DIR *listing = opendir(whole);
		if (!listing)
			continue;
		read_limits(look, dirfd(listing), *path ? path : "/", before);
		for (const struct dirent *entry; (entry = readdir(listing));)
			if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
				vec_push(&paths.list, string_format("%s/%s", path, entry->d_name));
		closedir(listing);
	}
}

void look_at_cgroup(struct look *look, int folder, struct snapshot_process *process)
{
	process->cgroup = look_keep(look, value_of(look_read(look, folder, "cgroup"), "0::"));
	AUTO_FREE char *events = string_format(CGROUP_ROOT "%s/cgroup.events", process->cgroup);
	process->is_frozen = number_in(value_of(look_read(look, AT_FDCWD, events), "frozen "));
}

void look_at_machine(struct look *look, const struct snapshot *before)
{
	enum { IDLE = 3, IO_WAIT = 4, STEAL = 7 }; /* columns of /proc/stat */
	struct snapshot *snapshot = look->snapshot;
	struct slice times = value_of(look_read(look, AT_FDCWD, "/proc/stat"), "cpu ");
	for (int column = 0; column <= STEAL; column++) {
		uint64_t ns = next_number(&times, 10) * (NS_PER_S / sysconf(_SC_CLK_TCK));
		if (column != IDLE && column != IO_WAIT)
			*(column == STEAL ? &snapshot->steal_ns : &snapshot->busy_ns) += ns;
	}
	if (before) {
		snapshot->steal_ns -= MIN(snapshot->steal_ns, before->steal_ns);
		snapshot->busy_ns -= MIN(snapshot->busy_ns, before->busy_ns);
	}

	for (struct slice text = look_read(look, AT_FDCWD, "/proc/diskstats"); text.length;) {
		struct slice line = slice_split(&text, '\n');
		uint64_t major = next_number(&line, 10), minor = next_number(&line, 10);
		vec_push(&snapshot->devices,
		         (struct snapshot_device){device_number(major, minor),
		                                  look_keep(look, next_word(&line))});
	}
	read_cgroups(look, before);
}
