#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../options.h"

enum { EXIT_NOT_RUN = 127, EXIT_SIGNALLED = 128, PROMPT_INTERVAL_NS = 200 * 1000 * 1000 };

static sigset_t held_signals, inherited_mask;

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

void process_list_children(uint32_t pid, struct buffer *list)
{
	AUTO_FREE char *path = string_format("/proc/%u/task/%u/children", pid, pid);
	FILE *file = fopen(path, "re");
	if (!file)
		return;
	for (int c; (c = fgetc(file)) != EOF;)
		buffer_putc(list, (char)c);
	fclose(file);
}

/* With an `output` of -1 the child has our streams. Returns its pid, or -1. */
static pid_t start(const struct words *command, int output)
{
	AUTO_FREE char **arguments = NEW_ARRAY(char *, command->list.count + 1);
	memcpy(arguments, command->list.items, command->list.count * sizeof *arguments);
	/* Were it ignored, the child's status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	pid_t child = fork();
	if (child != 0)
		return child;

	if (output >= 0) {
		dup2(output, STDOUT_FILENO);
		dup2(output, STDERR_FILENO);
	} else {
		/* If we are killed, perf must not go on filling the disk. */
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		signal(SIGXFSZ, SIG_DFL);
		sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
	}
	execvp(arguments[0], arguments);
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
	int status;
	return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

void signals_hold(void)
{
	sigemptyset(&held_signals);
	sigaddset(&held_signals, SIGCHLD);
	sigaddset(&held_signals, SIGINT);
	sigaddset(&held_signals, SIGTERM);
	/* A held signal arrives even if it is ignored, which would defeat nohup. */
	struct sigaction hangup;
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&held_signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &held_signals, &inherited_mask);
}

void signals_release(void)
{
	/* One that is still pending was meant for the recording, which is over. */
	while (sigtimedwait(&held_signals, NULL, &(struct timespec){0}) > 0)
		continue;
	sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
}

struct error *program_run(const struct words *command, const struct prompting *prompting,
                          int *status)
{
	pid_t child = start(command, -1), ended = 0;
	int outcome = 0;
	while (child > 0 && (ended = waitpid(child, &outcome, WNOHANG)) == 0) {
		int number = sigtimedwait(
			&held_signals, NULL,
			prompting ? &(struct timespec){.tv_nsec = PROMPT_INTERVAL_NS} : NULL);
		if (number < 0 && prompting &&
		    write(prompting->pipe, prompting->line, strlen(prompting->line)) < 0)
			prompting = NULL;
		/* perf finishes its file on SIGINT and SIGTERM, but not on SIGHUP. */
		if (number > 0 && number != SIGCHLD)
			kill(child, number == SIGINT ? SIGINT : SIGTERM);
	}
	if (ended <= 0)
		return error_errno("cannot run %s", command->list.items[0]);
	*status = WIFEXITED(outcome) ? WEXITSTATUS(outcome) : EXIT_SIGNALLED + WTERMSIG(outcome);
	return NULL;
}
