/*
 * Reads trace.dat as the text that a child process makes of it. libtracecmd and libtraceevent trust
 * their input, so they are kept out of our own memory, and within limits.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "dat_text.h"
#include "parsers/capture.h"

/* Each is a floor, and a part that grows with the file. Real files need under a tenth. */
enum { LEAST_SECONDS = 5, BYTES_PER_SECOND = 50 << 10 };
enum { TEXT_PER_BYTE = 1000 };

static void limit(int resource, uint64_t most)
{
	struct rlimit limits;
	getrlimit(resource, &limits);
	limits.rlim_cur = MIN(limits.rlim_cur, most);
	setrlimit(resource, &limits);
}

/* However the child ends, even by a library's own choice, none of the parent's clean-up may run. */
static void end_child(void)
{
	raise(SIGKILL);
}

static enum dat_outcome run_child(struct slice bytes, int copy_fd, int text_fd)
{
	/* Our handlers would remove the parent's output, and the libraries print as they please. */
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	atexit(end_child);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	int nowhere = open("/dev/null", O_WRONLY);
	dup2(nowhere, STDOUT_FILENO);
	dup2(nowhere, STDERR_FILENO);
	limit(RLIMIT_CORE, 0);
	limit(RLIMIT_CPU, LEAST_SECONDS + bytes.length / BYTES_PER_SECOND);
	limit(RLIMIT_FSIZE, EXPANSION_FLOOR + bytes.length * TEXT_PER_BYTE);

	/* The library needs a file, and the input may have come from a pipe or been compressed. */
	FILE *copy = fdopen(copy_fd, "w"), *text = fdopen(text_fd, "w");
	if (!copy || !text || fwrite(bytes.data, 1, bytes.length, copy) != bytes.length ||
	    fseek(copy, 0, SEEK_SET) != 0)
		return DAT_UNWRITTEN;
	return dat_print(copy_fd, text);
}

static struct error *convert(struct slice bytes, int copy_fd, int text_fd)
{
	if (copy_fd < 0 || text_fd < 0)
		return error_errno("spooling it to %s ($TMPDIR)", temporary_directory());
	/* It stays DAT_DAMAGED unless the child lives to say otherwise. */
	enum dat_outcome *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE,
	                                MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		memory_exhausted();
	pid_t child = fork();
	if (child == 0) {
		*shared = run_child(bytes, copy_fd, text_fd);
		end_child();
	}
	struct error *error = child < 0 ? error_errno("cannot start a process to read it") : NULL;
	while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
		;
	enum dat_outcome outcome = *shared;
	munmap(shared, sizeof *shared);
	TRY(error);
	switch (outcome) {
	case DAT_PRINTED:
		return NULL;
	case DAT_UNTIMED:
		return error_new("the trace's clock counts cycles or events, not time; record it "
		                 "with the clock mono");
	case DAT_UNWRITTEN:
		return error_new("there is no room for its text in %s ($TMPDIR)",
		                 temporary_directory());
	default:
		return error_new("libtracecmd cannot read this trace.dat: it is damaged, "
		                 "truncated, or too new for the library");
	}
}

struct error *trace_dat_open(struct input *input, const struct capture_settings *settings,
                             struct capture **ret)
{
	OWNED(input) binary = input;
	OWNED(input) text = NULL;
	struct slice bytes;
	TRY(input_map(binary, &bytes));
	int copy_fd = open_temporary_file(), text_fd = open_temporary_file();
	struct error *error =
		error_prefix(convert(bytes, copy_fd, text_fd), "%s", input_name(binary));
	close(copy_fd);
	if (error) {
		close(text_fd);
		return error;
	}
	TRY(input_from_file(input_name(binary), text_fd, settings->progress, &text));
	TRY(ftrace_open(MOVE(text), false, settings, ret));
	(*ret)->info.container = "trace.dat";
	return NULL;
}
