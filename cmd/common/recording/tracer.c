#include "tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../trace_record_line.h"
#include "base/text.h"
#include "buffers.h"
#include "perf_trial.h"

enum { HIGHEST_PRIORITY = -20, ORDERS_FD = 3, REPLIES_FD = 4 };

static void close_descriptor(int *descriptor)
{
	if (*descriptor >= 0)
		close(*descriptor);
	*descriptor = -1;
}

/* Returns the far end, or -1. */
static int open_channel(int *near)
{
	int ends[2] = {-1, -1};
	socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
	*near = ends[0];
	return ends[1];
}

/* Whether any answer came. */
static bool ask(int channel, const char *line)
{
	char answer[16];
	return channel >= 0 && send(channel, line, strlen(line), MSG_NOSIGNAL) > 0 &&
	       read(channel, answer, sizeof answer) > 0;
}

/* A process that is traced with the others, and runs only when it is asked to. */
static void start_marker(struct tracer *tracer)
{
	int far = open_channel(&tracer->marker);
	tracer->marker_pid = helper_fork(MARKER_COMM, far);
	if (tracer->marker_pid == 0) {
		for (char c; read(STDIN_FILENO, &c, 1) == 1 && write(STDIN_FILENO, &c, 1) == 1;)
			continue;
		_exit(0);
	}
	close_descriptor(&far);
	ask(tracer->marker, "\n");
}

static void add_target(struct words *line, const struct tracer *tracer,
                       const struct recording_request *request, pid_t command)
{
	bool is_alone = !request->whole_machine && !request->pids.count;
	if (!request->whole_machine) {
		SCOPED(buffer) pids = {0};
		buffer_printf(&pids, "-p %d", tracer->marker_pid);
		VEC_EACH (pid, &request->pids)
			buffer_printf(&pids, ",%u", *pid);
		if (is_alone)
			buffer_printf(&pids, ",%d", command);
		words_add_each(line, pids.data);
	}
	const char *target = is_alone ? "command" : request->whole_machine ? "machine" : "pids";
	words_add_each(line, "-- env");
	words_add(line, format_short(TRACE_RECORD_MARK "%s%s", target,
	                             command && !is_alone ? "+command" : "")
	                        .text);
	words_add(line, "cat");
}

/* perf must get a CPU beside any number of busy threads, or its buffers overflow. */
static void outrank_others(void)
{
	setpriority(PRIO_PROCESS, 0, HIGHEST_PRIORITY);
	/* Where the kernel groups threads by session, only the session's priority counts. */
	int group = open("/proc/self/autogroup", O_WRONLY | O_CLOEXEC);
	if (group >= 0)
		dprintf(group, "%d", HIGHEST_PRIORITY);
	close_descriptor(&group);
}

static _Noreturn void become_perf(const struct words *line, int echo, int complaints, int orders)
{
	if (setsid() > 0)
		outrank_others();
	int sources[] = {echo, echo, complaints, orders, orders};
	for (size_t i = 0; i < COUNT_OF(sources); i++)
		sources[i] = fcntl(sources[i], F_DUPFD_CLOEXEC, (int)COUNT_OF(sources));
	for (size_t i = 0; i < COUNT_OF(sources); i++)
		dup2(sources[i], (int)i);
	/* It has a descriptor for each event of each thread on each CPU. */
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
	sigset_t none;
	sigemptyset(&none);
	signal(SIGHUP, SIG_IGN);
	sigprocmask(SIG_SETMASK, &none, NULL);
	program_exec(line);
	_exit(EXIT_FAILURE);
}

static struct buffer complaints_of(const struct tracer *tracer)
{
	struct buffer output = {0};
	read_file_at(AT_FDCWD, format_short("/proc/self/fd/%d", tracer->complaints).text, &output);
	return output;
}

static struct error *explain_failure(const struct tracer *tracer, const char *draft)
{
	enum { LEAST_ROOM = 1 << 20 };
	SCOPED(buffer) output = complaints_of(tracer);
	struct statvfs disk;
	if (strstr(buffer_string(&output), "No space left") ||
	    (statvfs(draft, &disk) == 0 && disk.f_blocks &&
	     disk.f_bavail * disk.f_bsize < LEAST_ROOM))
		return error_new("the disk is full, so perf stopped; make room, give another -o, "
		                 "or use --ring");
	if (strstr(buffer_string(&output), "Too many events"))
		return error_new("there are more threads than perf may open events for; use -a, or "
		                 "raise ulimit -n");
	return error_new("perf failed: %.*s", SLICE_ARGS(perf_complaint(&output)));
}

static struct error *launch(struct tracer *tracer, const struct recording_plan *plan,
                            const struct recording_request *request, pid_t command,
                            const char *draft)
{
	*tracer = (struct tracer){
		.marker = -1, .orders = -1, .complaints = memfd_create("perf", MFD_CLOEXEC)};
	if (!request->whole_machine)
		start_marker(tracer);
	SCOPED(words) line = recording_options(plan, request, draft);
	if (plan->compresses)
		words_add(&line, "-z");
	if (request->is_ring)
		words_add(&line, "--switch-output");
	if (plan->takes_orders)
		words_add(&line, format_short("--control=fd:%d,%d", ORDERS_FD, REPLIES_FD).text);
	add_target(&line, tracer, request, command);

	int echo = open_channel(&tracer->echo);
	int orders = plan->takes_orders ? open_channel(&tracer->orders) : -1;
	tracer->pid = fork();
	if (tracer->pid == 0)
		become_perf(&line, echo, tracer->complaints, orders);
	close_descriptor(&echo);
	close_descriptor(&orders);
	if (tracer->pid < 0)
		return error_errno("cannot run perf");
	return ask(tracer->echo, "\n") ? NULL : explain_failure(tracer, draft);
}

/* A user's recordings share what may be locked, so another can take it after our trial. */
struct error *tracer_start(struct tracer *tracer, struct recording_plan *plan,
                           const struct recording_request *request, pid_t command,
                           const char *draft)
{
	for (;; plan->buffer_size = buffer_size_below(plan->buffer_size)) {
		struct error *error = launch(tracer, plan, request, command, draft);
		if (!error || request->buffer_size || !plan->buffer_size)
			return error;
		SCOPED(buffer) output = complaints_of(tracer);
		if (!strstr(buffer_string(&output), "error mapping pages"))
			return error;
		error_destroy(error);
		error_destroy(tracer_stop(tracer, draft));
	}
}

/* perf answers before it empties its buffers, so the second answer says that it has. */
static void await_empty_buffers(const struct tracer *tracer)
{
	if (ask(tracer->orders, "ping\n"))
		ask(tracer->orders, "ping\n");
}

/* With --switch-output, perf adds the time to the name of each file that it has finished. */
static char *find_finished(const char *draft)
{
	SCOPED(buffer) pattern = {0};
	for (const char *c = draft; *c; c++)
		buffer_printf(&pattern, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
	buffer_puts(&pattern, ".[0-9]*");
	glob_t found;
	if (glob(pattern.data, 0, NULL, &found) != 0)
		return NULL;
	char *path = string_copy(slice_of(found.gl_pathv[found.gl_pathc - 1]));
	globfree(&found);
	return path;
}

struct error *tracer_save_ring(struct tracer *tracer, const char *draft, char **saved)
{
	enum { PAUSE_US = 20000, PAUSES_PER_SIGNAL = 250 };
	ask(tracer->marker, "\n");
	/* perf ignores the signal until it is quite ready. */
	for (unsigned pauses = 0; !(*saved = find_finished(draft)); pauses++) {
		if (child_has_ended(tracer->pid))
			return explain_failure(tracer, draft);
		if (pauses % PAUSES_PER_SIGNAL == 0) {
			await_empty_buffers(tracer);
			if ((*saved = find_finished(draft)))
				break;
			kill(tracer->pid, SIGUSR2);
		}
		usleep(PAUSE_US);
	}
	return NULL;
}

/*
 * perf never flushes its compressor, where the end of a large batch may be left until the next one.
 * So the last batch must be a small one: the marker's few events, or with -a our own.
 */
struct error *tracer_stop(struct tracer *tracer, const char *draft)
{
	await_empty_buffers(tracer);
	ask(tracer->marker, "\n");
	ask(tracer->orders, "disable\n");
	close_descriptor(&tracer->echo);

	int status = 0;
	struct rusage usage = {0};
	if (tracer->pid > 0)
		wait4(tracer->pid, &status, 0, &usage);
	tracer->cpu_ns = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NS_PER_S +
	                 (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * NS_PER_US;
	AUTO_FREE char *finished = find_finished(draft);
	if (finished)
		(void)rename(finished, draft);
	/* A service manager signals every process, and perf then ends its file properly. */
	bool is_whole = !status || (WIFSIGNALED(status) &&
	                            (WTERMSIG(status) == SIGTERM || WTERMSIG(status) == SIGINT));
	struct error *error = is_whole              ? NULL
	                      : WIFSIGNALED(status) ? error_new("perf was ended by a signal: %s",
	                                                        strsignal(WTERMSIG(status)))
	                                            : explain_failure(tracer, draft);
	close_descriptor(&tracer->orders);
	close_descriptor(&tracer->complaints);
	close_descriptor(&tracer->marker);
	child_wait(tracer->marker_pid);
	return error;
}
