#include "diagnostics.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <unistd.h>

#include "base/parallel.h"
#include "base/text.h"
#include "output.h"

#define ERASE_LINE "\r\033[K"

static const char *program;

static struct {
	bool is_running;
	_Atomic bool is_shown;
	pthread_t thread;
	sem_t stop;
} meter;

/* Safe in a signal handler. Any second thread waits for the end. */
static _Noreturn void die(const char *cause)
{
	static atomic_flag is_dying = ATOMIC_FLAG_INIT;
	while (atomic_flag_test_and_set(&is_dying))
		pause();
	const char *parts[] = {meter.is_shown ? ERASE_LINE : "", program, ": ", cause, "\n"};
	output_abandon();
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (write(STDERR_FILENO, parts[i], strlen(parts[i])) < 0)
			break;
	_exit(1);
}

static void on_exhaustion(void)
{
	die("out of memory");
}

static void on_bus_error(int number)
{
	die("an input file shrank or became unreadable while it was being read");
}

static void on_termination(int number)
{
	/* libdw does not survive every failed allocation. */
	if ((number == SIGSEGV || number == SIGABRT) && errno == ENOMEM)
		on_exhaustion();
	output_abandon();
	raise(number);
}

void diagnostics_init(const char *command_name)
{
	program = command_name;
	memory_on_exhaustion(on_exhaustion);
	sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_bus_error}, NULL);
	signal(SIGXFSZ, SIG_IGN);

	static const int terminations[] = {SIGINT,  SIGTERM, SIGHUP,  SIGPIPE, SIGQUIT,
	                                   SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGVTALRM,
	                                   SIGPROF, SIGABRT, SIGSEGV};
	const struct sigaction tidy = {.sa_handler = on_termination, .sa_flags = SA_RESETHAND};
	for (size_t i = 0; i < COUNT_OF(terminations); i++) {
		struct sigaction inherited;
		if (sigaction(terminations[i], NULL, &inherited) == 0 &&
		    inherited.sa_handler == SIG_DFL)
			sigaction(terminations[i], &tidy, NULL);
	}
}

static PRINTF(1, 2) void print_line(const char *format, ...)
{
	SCOPED(buffer) raw = {0};
	BUFFER_APPEND_ARGUMENTS(&raw, format);

	SCOPED(buffer) line = {0};
	text_append_printable(&line, buffer_slice(&raw));
	fprintf(stderr, "%s%s\n", meter.is_shown ? ERASE_LINE : "", buffer_string(&line));
}

void print_error(const struct error *error)
{
	if (error->is_usage)
		print_line("%s: %s (see %s --help)", program, error->message, program);
	else
		print_line("%s: %s", program, error->message);
}

void print_findings(const struct findings *findings)
{
	VEC_EACH (finding, &findings->list) {
		print_line("%s: warning: %s [%s]", program, finding->message, finding->id);
		if (findings_shows_fix(findings, finding))
			print_line("  fix: %s", finding->fix);
	}
}

void print_note(const char *note)
{
	print_line("%s: %s", program, note);
}

static bool stops_within(uint64_t ns)
{
	struct timespec deadline;
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	ns += deadline.tv_nsec;
	deadline.tv_sec += (time_t)(ns / NS_PER_S);
	deadline.tv_nsec = (long)(ns % NS_PER_S);
	return sem_clockwait(&meter.stop, CLOCK_MONOTONIC, &deadline) == 0;
}

static void *show_progress(void *argument)
{
	const struct work_progress *work = argument;
	uint64_t analysed_ns = 0;
	for (uint64_t pause = NS_PER_S; !stops_within(pause); pause = 200 * NS_PER_MS) {
		size_t current = work->current;
		const struct progress *progress = &work->of[current % MOST_LOADINGS];
		uint64_t done = progress->done, total = progress->total;
		/* It would overwrite results on the terminal. A stream has no buffer until the
		 * first. */
		if (isatty(STDOUT_FILENO) && __fbufsize(stdout))
			break;
		if (!done && !total)
			continue;
		meter.is_shown = true;
		analysed_ns = progress->is_analysing ? analysed_ns + pause : 0;
		fprintf(stderr, ERASE_LINE "%s: ", program);
		if (work->captures > 1)
			fprintf(stderr, "capture %zu of %zu: ", current + 1, work->captures);
		if (progress->is_analysing)
			fprintf(stderr, "read it all; analysing for %" PRIu64 " s\r",
			        analysed_ns / NS_PER_S);
		else if (total)
			fprintf(stderr, "read %" PRIu64 "%% of %" PRIu64 " MB\r",
			        100 * done / total, total / 1000000);
		else
			fprintf(stderr, "read %" PRIu64 " MB\r", done / 1000000);
	}
	return NULL;
}

void progress_start(const struct work_progress *progress)
{
	meter.is_running = isatty(STDERR_FILENO) && sem_init(&meter.stop, 0, 0) == 0 &&
	                   thread_start(&meter.thread, show_progress, (void *)progress);
}

void progress_stop(void)
{
	if (!meter.is_running)
		return;
	sem_post(&meter.stop);
	pthread_join(meter.thread, NULL);
	if (meter.is_shown)
		fputs(ERASE_LINE, stderr);
	meter.is_running = false;
	meter.is_shown = false;
}
