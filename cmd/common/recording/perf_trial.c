#include "perf_trial.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"

#define TRACEPOINT "sched:sched_switch"

static bool dry_run(const struct words *options, struct buffer *output)
{
	SCOPED(words) command = {0};
	words_add_each(&command, "perf record --dry-run");
	VEC_EACH (word, &options->list)
		words_add(&command, *word);
	return program_succeeds(&command, output);
}

bool perf_accepts(const struct words *options)
{
	return dry_run(options, NULL);
}

struct slice perf_complaint(const struct buffer *output)
{
	for (struct slice rest = buffer_slice(output); rest.length;) {
		struct slice line = slice_trim(slice_split(&rest, '\n'));
		if (line.length && !slice_is(line, "Error:"))
			return line;
	}
	return slice_of("perf gave no reason");
}

static bool mentions(const struct buffer *output, const char *word)
{
	return strcasestr(buffer_string(output), word) != NULL;
}

static struct error *explain(const struct buffer *output)
{
	bool is_root = geteuid() == 0;
	bool is_denied = mentions(output, "permi") || mentions(output, "paranoid");
	/* Debian's and Ubuntu's own level, which no capability short of CAP_SYS_ADMIN passes. */
	int64_t paranoia = read_number("/proc/sys/kernel/perf_event_paranoid", 2);
	if (is_denied && paranoia > 2)
		return error_new(
			"no permission to trace the scheduler, as kernel.perf_event_paranoid is "
			"%" PRId64 ": %s; or set that sysctl to 2, and give perf CAP_PERFMON and "
			"read access to /sys/kernel/tracing",
			paranoia,
			is_root ? "give this container CAP_SYS_ADMIN" : "run this with sudo");
	if (is_denied && !is_root)
		return error_new(
			"no permission to trace the scheduler: run this with sudo, or give "
			"perf CAP_PERFMON and read access to /sys/kernel/tracing");
	if (is_denied)
		return error_new(
			"no permission to trace the scheduler, even as root: record on the "
			"host, or give this container CAP_PERFMON (or CAP_SYS_ADMIN) and "
			"/sys/kernel/tracing");
	if (mentions(output, "mount") || mentions(output, "unable to find"))
		return error_new("the kernel's tracepoints are not mounted: as root, run mount -t "
		                 "tracefs nodev /sys/kernel/tracing");
	return error_new("perf cannot record " TRACEPOINT ": %.*s",
	                 SLICE_ARGS(perf_complaint(output)));
}

struct error *perf_check_installed(bool *has_tracepoints)
{
	SCOPED(words) option = {0};
	words_add_each(&option, "-e " TRACEPOINT);
	SCOPED(buffer) output = {0};
	*has_tracepoints = true;
	if (dry_run(&option, &output))
		return NULL;

	/* Ubuntu's perf is a script that fails where the running kernel's own build is missing. */
	SCOPED(words) version = {0};
	SCOPED(buffer) features = {0};
	words_add_each(&version, "perf version --build-options");
	if (!program_succeeds(&version, &features))
		return error_new("perf is not installed: install linux-perf on Debian, "
		                 "linux-tools-$(uname -r) on Ubuntu, or perf elsewhere");
	*has_tracepoints = !mentions(&features, "libtraceevent: [ OFF");
	return *has_tracepoints ? explain(&output) : NULL;
}

struct error *perf_check_permitted(uint64_t buffer_size, bool has_tracepoints)
{
	SCOPED(words) command = {0};
	words_add_each(&command, "perf record --no-buildid -o /dev/null -e");
	words_add(&command, has_tracepoints ? TRACEPOINT : "context-switches:k");
	if (buffer_size)
		words_add_each(&command, format_short("-m %" PRIu64 "K", buffer_size / 1024).text);
	/* With BPF events, perf takes up to a second to end. */
	SCOPED(words) no_bpf = {0};
	words_add(&no_bpf, "--no-bpf-event");
	if (perf_accepts(&no_bpf))
		words_add(&command, "--no-bpf-event");
	words_add_each(&command, "-- perf --version");
	SCOPED(buffer) output = {0};
	return program_succeeds(&command, &output) ? NULL : explain(&output);
}
