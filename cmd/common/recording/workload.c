#include "workload.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

/* The gate closes on a successful exec, and otherwise carries errno back. */
static _Noreturn void become_command(int gate, const struct string_list *command)
{
	struct words line = {0};
	VEC_EACH (word, &command->strings)
		words_add(&line, *word);
	prctl(PR_SET_NAME, basename(command->strings.items[0]));
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	signals_restore();
	char go;
	if (read(gate, &go, 1) == 1) {
		program_exec(&line);
		int cause = errno;
		send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
	}
	_exit(EXIT_FAILURE);
}

struct error *workload_prepare(struct workload *workload, const struct string_list *command)
{
	*workload = (struct workload){.gate = -1};
	if (!command->strings.count)
		return NULL;
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return error_errno("cannot run %s", command->strings.items[0]);
	pid_t child = fork();
	if (child == 0) {
		close(ends[0]);
		become_command(ends[1], command);
	}
	close(ends[1]);
	*workload = (struct workload){MAX(child, 0), ends[0], command->strings.items[0]};
	return child < 0 ? error_errno("cannot run %s", workload->name) : NULL;
}

struct error *workload_start(struct workload *workload)
{
	if (!workload->pid)
		return NULL;
	int cause = ECANCELED;
	bool has_started = send(workload->gate, "", 1, MSG_NOSIGNAL) == 1 &&
	                   read(workload->gate, &cause, sizeof cause) == 0;
	close(workload->gate);
	workload->gate = -1;
	errno = cause;
	return has_started ? NULL
	                   : error_errno("%s: cannot be started%s", workload->name,
	                                 cause == ENOENT ? ", as its interpreter is missing" : "");
}

int workload_finish(struct workload *workload, int signals)
{
	if (workload->gate >= 0)
		close(workload->gate);
	if (!workload->pid)
		return 0;
	kill(workload->pid, SIGTERM);
	kill(workload->pid, SIGCONT);
	while (!child_has_ended(workload->pid)) {
		struct signalfd_siginfo received;
		poll(&(struct pollfd){signals, POLLIN, 0}, 1, -1);
		if (read(signals, &received, sizeof received) > 0 &&
		    (received.ssi_signo == SIGINT || received.ssi_signo == SIGTERM))
			kill(workload->pid, (int)received.ssi_signo);
	}
	return child_wait(workload->pid);
}
