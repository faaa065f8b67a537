#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../options.h"
#include "base/text.h"

enum { EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_RUN = 127, EXIT_SIGNALLED = 128 };

static sigset_t held_signals, inherited_mask;
static int signal_reader = -1;

void words_deinit(struct words *words)
{
	VEC_EACH (word, &words->list)
		free(*word);
	vec_deinit(&words->list);
}

void words_add(struct words *words, const char *word)
{
	vec_push(&words->list, string_copy(slice_of(word)));
}

void words_add_each(struct words *words, const char *spaced_words)
{
	for (struct slice rest = slice_of(spaced_words); rest.length;)
		vec_push(&words->list, string_copy(slice_split(&rest, ' ')));
}

void words_quote(const struct words *words, struct buffer *out)
{
	buffer_puts(out, words->list.items[0]);
	for (size_t i = 1; i < words->list.count; i++)
		append_quoted(out, words->list.items[i]);
}

static bool is_executable(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *program_find(const char *name)
{
	if (strchr(name, '/'))
		return is_executable(name) ? string_copy(slice_of(name)) : NULL;
	/* The extra colon keeps an empty last entry, which means the working directory. */
	AUTO_FREE char *folders = string_format("%s:", getenv("PATH") ?: "/bin:/usr/bin");
	for (struct slice rest = slice_of(folders); rest.length;) {
		struct slice folder = slice_split(&rest, ':');
		AUTO_FREE char *path = string_format("%.*s%s/%s", SLICE_ARGS(folder),
		                                     folder.length ? "" : ".", name);
		if (is_executable(path))
			return MOVE(path);
	}
	return NULL;
}

bool read_file_at(int folder, const char *path, struct buffer *content)
{
	int file = openat(folder, path, O_RDONLY | O_CLOEXEC);
	if (file < 0)
		return false;
	char chunk[1 << 14];
	ssize_t length;
	while ((length = read(file, chunk, sizeof chunk)) > 0)
		buffer_append(content, (struct slice){chunk, length});
	close(file);
	return length == 0;
}

int64_t read_number(const char *path, int64_t otherwise)
{
	SCOPED(buffer) text = {0};
	return read_file_at(AT_FDCWD, path, &text) && text.length ? strtoll(text.data, NULL, 10)
	                                                          : otherwise;
}

uint64_t monotonic_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

void program_exec(const struct words *command)
{
	AUTO_FREE char **arguments = NEW_ARRAY(char *, command->list.count + 1);
	memcpy(arguments, command->list.items, command->list.count * sizeof *arguments);
	execvp(arguments[0], arguments);
}

/* With an `output` of -1 the child has our streams. Returns its pid, or -1. */
static pid_t start(const struct words *command, int output)
{
	/* Were it ignored, the child's status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	pid_t child = fork();
	if (child != 0)
		return child;

	if (output >= 0) {
		dup2(output, STDOUT_FILENO);
		dup2(output, STDERR_FILENO);
	}
	program_exec(command);
	_exit(EXIT_NOT_RUN);
}

bool program_succeeds(const struct words *command, struct buffer *output)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return false;
	pid_t child = start(command, ends[1]);
	close(ends[1]);
	char chunk[4096];
	for (ssize_t length; (length = read(ends[0], chunk, sizeof chunk)) > 0;)
		if (output)
			buffer_append(output, (struct slice){chunk, length});
	close(ends[0]);
	return child_wait(child) == 0;
}

int signals_hold(void)
{
	static const int always[] = {SIGCHLD, SIGINT,  SIGTERM, SIGQUIT,
	                             SIGALRM, SIGUSR1, SIGUSR2, SIGPIPE};
	sigemptyset(&held_signals);
	for (size_t i = 0; i < COUNT_OF(always); i++)
		sigaddset(&held_signals, always[i]);
	/* A held signal arrives even if it is ignored, which would defeat nohup. */
	struct sigaction hangup;
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&held_signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &held_signals, &inherited_mask);
	signal_reader = signalfd(-1, &held_signals, SFD_CLOEXEC | SFD_NONBLOCK);
	return signal_reader;
}

void signals_release(void)
{
	/* One that is still pending was meant for the recording, which is over. */
	while (sigtimedwait(&held_signals, NULL, &(struct timespec){0}) > 0)
		continue;
	close(signal_reader);
	sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
}

void signals_restore(void)
{
	signal(SIGXFSZ, SIG_DFL);
	sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
}

int child_wait(pid_t child)
{
	int outcome;
	if (child <= 0 || waitpid(child, &outcome, 0) != child)
		return EXIT_NOT_RUN;
	return WIFEXITED(outcome) ? WEXITSTATUS(outcome) : EXIT_SIGNALLED + WTERMSIG(outcome);
}

bool child_has_ended(pid_t child)
{
	siginfo_t end = {0};
	return waitid(P_PID, child, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid;
}

bool child_ran_nothing(pid_t child)
{
	siginfo_t end = {0};
	return child > 0 && waitid(P_PID, child, &end, WEXITED | WNOHANG | WNOWAIT) == 0 &&
	       end.si_code == CLD_EXITED &&
	       (end.si_status == EXIT_NOT_EXECUTABLE || end.si_status == EXIT_NOT_RUN);
}

pid_t helper_fork(const char *name, int kept)
{
	pid_t parent = getpid(), child = fork();
	if (child != 0)
		return child;
	setsid();
	prctl(PR_SET_NAME, name);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent) /* it died before that could take effect */
		_exit(EXIT_FAILURE);
	dup2(kept, STDIN_FILENO);
	closefrom(STDOUT_FILENO);
	return 0;
}

void helper_abandon(pid_t helper)
{
	if (helper > 0)
		kill(helper, SIGKILL);
}

int program_run(const struct words *command)
{
	return child_wait(start(command, -1));
}
