#include "session.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "buffers.h"
#include "draft.h"
#include "outcome.h"
#include "snapshot/camera.h"
#include "sudo.h"
#include "tracer.h"
#include "workload.h"

enum { TICK_MS = 100 };
#define START_UP_NS NS_PER_S /* before which a command's load is not typical */

struct session {
	const struct invocation *invocation;
	struct recording_plan *plan;
	const struct recording_request *request;
	const char *draft;
	int signals, pressure; /* descriptors; the second may be -1 */
	bool was_signalled;
	struct camera camera;
	bool has_snapshot; /* of what is to be published next */
	struct tracer tracer;
	struct workload workload;
};

/* A window of two seconds is the shortest that needs no privilege. */
static struct error *watch_pressure(const struct recording_request *request, int *trigger)
{
	if (!request->pressure)
		return NULL;
	struct short_text path = format_short("/proc/pressure/%s", request->pressure);
	struct short_text line =
		format_short("some %" PRIu64 " 2000000", request->pressure_ns / NS_PER_US);
	*trigger = open(path.text, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (*trigger < 0 || write(*trigger, line.text, strlen(line.text) + 1) < 0)
		return error_errno("--until-pressure needs a kernel booted with psi=1, and before "
		                   "6.5 root: %s",
		                   path.text);
	return NULL;
}

/* Gives a finished draft the files that go with it, its owner and its name. */
static struct error *publish(struct session *session, const char *draft, const char *output)
{
	struct error *error = sudo_give_file(draft) ?: sudo_save_kallsyms(draft);
	if (!error && session->has_snapshot)
		error = camera_save(&session->camera, draft);
	else if (!error)
		command_note(session->invocation, "this capture has no snapshot of /proc");
	struct error *misnamed = draft_publish(draft, output);
	if (misnamed)
		error_destroy(error);
	return misnamed ?: error;
}

static struct error *save_ring(struct session *session)
{
	AUTO_FREE char *saved = NULL;
	session->has_snapshot = camera_look(&session->camera);
	uint64_t saved_at = monotonic_now();
	TRY(tracer_save_ring(&session->tracer, session->draft, &saved));
	camera_start(&session->camera, saved_at);
	AUTO_FREE char *output =
		string_format("%s%s", session->request->output, strrchr(saved, '.'));
	TRY(publish(session, saved, output));
	command_note(session->invocation, "saved the ring as %s, and recording goes on", output);
	return NULL;
}

static struct error *first_of(struct error *first, struct error *second)
{
	if (first)
		error_destroy(second);
	return first ?: second;
}

/* The bytes that the busiest CPU records in a second. */
static struct error *measure_rate(struct recording_plan *plan,
                                  const struct recording_request *request, double *rate)
{
	enum { TRIAL_US = 500000 };
	struct recording_request trial = *request;
	trial.is_ring = false;
	trial.probes = (struct user_probes){0};
	AUTO_FREE char *draft = NULL;
	TRY(draft_create(request->output, &draft));
	struct tracer tracer;
	struct error *error = tracer_start(&tracer, plan, &trial, 0, draft);
	uint64_t start = monotonic_now();
	usleep(error ? 0 : TRIAL_US);
	double seconds = (double)(monotonic_now() - start) / NS_PER_S;
	error = first_of(error, tracer_stop(&tracer, draft));

	SCOPED(findings) ignored = {0};
	struct outcome outcome = {0};
	error = error ?: outcome_read(draft, &ignored, NULL, &outcome);
	draft_discard(draft);
	if (outcome.events)
		*rate = (double)outcome.bytes *
		        (double)(outcome.busiest_cpu_events + outcome.lost_records) /
		        (double)outcome.events / seconds;
	return error;
}

static void say_what_ring_holds(const struct invocation *invocation,
                                const struct recording_plan *plan,
                                const struct recording_request *request, double rate)
{
	uint64_t mib = plan->buffer_size * cpu_count() >> 20;
	if (rate * (double)request->ring_ns / NS_PER_S > (double)plan->buffer_size)
		command_note(
			invocation,
			"the ring cannot keep %s: the %" PRIu64
			"M that it may take hold about %s at this load; try --light, fewer "
			"processes, or --ring SIZE",
			format_round_duration(request->ring_ns).text, mib,
			format_duration((uint64_t)((double)plan->buffer_size / rate * NS_PER_S))
				.text);
	else
		command_note(invocation, "the ring takes %" PRIu64 "M, which holds %s at this load",
		             mib, format_round_duration(request->ring_ns).text);
}

/* A command's load can be measured only once it runs. If that fails, the recording goes on. */
static void check_ring(struct session *session)
{
	SCOPED(snapshot) latest = {0};
	struct recording_request running = *session->request;
	running.pids = (typeof(running.pids)){0};
	if (camera_look(&session->camera) && camera_read(&session->camera, &latest))
		VEC_EACH (process, &latest.processes)
			if (process->is_recorded && !process->is_gone)
				vec_push(&running.pids, (uint32_t)process->pid);
	/* The ring may have taken all the memory that can be locked. */
	struct recording_plan small = *session->plan;
	small.buffer_size = 0;
	double rate = 0;
	struct error *error = running.pids.count ? measure_rate(&small, &running, &rate)
	                                         : error_new("no process was seen");
	if (error)
		command_note(session->invocation, "how long the ring lasts is not known: %s",
		             error->message);
	else
		say_what_ring_holds(session->invocation, session->plan, session->request, rate);
	error_destroy(error);
	vec_deinit(&running.pids);
}

static bool is_alive(uint32_t pid)
{
	SCOPED(buffer) status = {0};
	if (!read_file_at(AT_FDCWD, format_short("/proc/%u/status", pid).text, &status))
		return kill((pid_t)pid, 0) == 0 || errno == EPERM;
	return !strstr(buffer_string(&status), "\nState:\tZ") ||
	       !strstr(status.data, "\nThreads:\t1\n");
}

static bool is_over(const struct session *session)
{
	bool has_target = !session->request->pids.count;
	VEC_EACH (pid, &session->request->pids)
		has_target = has_target || is_alive(*pid);
	return !has_target || child_has_ended(session->tracer.pid) ||
	       (session->workload.pid && child_has_ended(session->workload.pid));
}

static struct error *await_end(struct session *session)
{
	bool must_check_ring = session->request->ring_ns && session->camera.survey.is_all_new;
	uint64_t check_at = monotonic_now() + START_UP_NS;
	while (!is_over(session)) {
		if (must_check_ring && monotonic_now() >= check_at) {
			must_check_ring = false;
			check_ring(session);
		}
		struct pollfd sources[] = {{session->signals, POLLIN, 0},
		                           {session->pressure, POLLPRI, 0}};
		poll(sources, COUNT_OF(sources), session->request->whole_machine ? -1 : TICK_MS);
		if (!sources[0].revents)
			camera_tick(&session->camera);
		if (sources[1].revents) {
			command_note(session->invocation,
			             "the kernel reports %s pressure, so the recording ends",
			             session->request->pressure);
			break;
		}
		struct signalfd_siginfo received;
		if (read(session->signals, &received, sizeof received) <= 0 ||
		    received.ssi_signo == SIGCHLD || received.ssi_signo == SIGPIPE)
			continue;
		session->was_signalled = received.ssi_signo != SIGUSR2;
		if (session->was_signalled)
			break;
		if (session->request->is_ring)
			TRY(save_ring(session));
		else
			command_note(session->invocation,
			             "SIGUSR2 saves only a --ring; recording goes on");
	}
	return NULL;
}

static bool has_events(const char *draft)
{
	SCOPED(findings) ignored = {0};
	struct outcome outcome = {0};
	error_destroy(outcome_read(draft, &ignored, NULL, &outcome));
	return outcome.events;
}

static bool is_running_already(const struct recording_request *request)
{
	return request->whole_machine || request->pids.count;
}

static struct error *record(struct session *session, struct session_result *result)
{
	const struct recording_request *request = session->request;
	uint64_t launched = monotonic_now();
	camera_init(&session->camera, request, session->workload.pid, session->draft);
	struct error *error = tracer_start(&session->tracer, session->plan, request,
	                                   session->workload.pid, session->draft);
	camera_start(&session->camera, launched);
	error = error ?: watch_pressure(request, &session->pressure);
	error = error ?: workload_start(&session->workload);
	bool has_begun = !error;
	if (has_begun && request->ring_ns && is_running_already(request))
		say_what_ring_holds(session->invocation, session->plan, request,
		                    session->plan->ring_rate);
	if (has_begun && !session->workload.pid)
		command_note(session->invocation, "recording until Ctrl-C");
	error = error ?: await_end(session);
	bool was_on_throughout = !error && !child_has_ended(session->tracer.pid);
	session->has_snapshot = was_on_throughout && camera_look(&session->camera);
	result->duration_ns = monotonic_now() - session->camera.at_start.start;
	error = first_of(error, tracer_stop(&session->tracer, session->draft));
	result->perf_cpu_ns = session->tracer.cpu_ns;

	result->has_capture = has_begun && (!error || has_events(session->draft));
	result->is_set_aside = result->has_capture && child_ran_nothing(session->workload.pid) &&
	                       access(request->output, F_OK) == 0;
	AUTO_FREE char *output =
		string_format("%s%s", request->output, result->is_set_aside ? ".failed" : "");
	if (result->has_capture)
		error = first_of(error, publish(session, session->draft, output));
	if (result->is_set_aside)
		command_note(session->invocation,
		             "the command could not start a program, so %s is left alone, and this "
		             "capture is %s",
		             request->output, output);
	camera_deinit(&session->camera);
	return error;
}

struct error *session_run(const struct invocation *invocation, struct recording_plan *plan,
                          struct recording_request *request, struct session_result *result)
{
	struct session session = {.invocation = invocation,
	                          .plan = plan,
	                          .request = request,
	                          .signals = signals_hold(),
	                          .pressure = -1,
	                          .workload.gate = -1};
	AUTO_FREE char *draft = NULL;
	struct error *error = draft_create(request->output, &draft);
	session.draft = draft;
	error = error ?: user_probes_place(&request->probes);
	error = error ?: workload_prepare(&session.workload, request->command);
	error = error ?: record(&session, result);
	if (draft && !result->has_capture)
		draft_discard(draft);
	user_probes_remove(&request->probes);
	/* A command that only timed the recording has not failed if we end it for our own reasons.
	 */
	bool status_counts = session.was_signalled || child_has_ended(session.workload.pid);
	int status = workload_finish(&session.workload, session.signals);
	result->exit_status = status_counts ? status : 0;
	if (session.pressure >= 0)
		close(session.pressure);
	signals_release();
	return error;
}

struct error *session_size_ring(struct recording_plan *plan,
                                const struct recording_request *request)
{
	const double headroom = 1.5; /* threads move between CPUs, and the load changes */
	double seconds = (double)request->ring_ns / NS_PER_S;
	if (is_running_already(request)) {
		signals_hold();
		struct error *error = measure_rate(plan, request, &plan->ring_rate);
		signals_release();
		TRY(error);
		plan->buffer_size = MAX(plan->buffer_size,
		                        buffer_size_to_hold((uint64_t)MIN(
						headroom * plan->ring_rate * seconds, 1e15)));
	} else {
		plan->buffer_size =
			MAX(plan->buffer_size, buffer_size_to_hold(UINT64_C(256) << 20));
	}
	return recording_plan_try(plan, request);
}
