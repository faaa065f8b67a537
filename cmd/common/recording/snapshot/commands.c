#include "commands.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "model/capture_info.h"
#include "parsers/words.h"

enum { LOGGED_COMMANDS = 4096, ROUND_US = 25000, MOST_NEW_PIDS = 1000 };
enum { MOST_ARGUMENTS = 200, MOST_FILES = 3 };

/* A child execs soon after its fork, so it is read again when it is 1, 2, 4... rounds old. */
enum { LAST_AGE = 32 };

struct logged_commands {
	_Atomic uint64_t count;
	struct logged_command {
		_Atomic int32_t pid; /* 0 while it is being written */
		struct command_words words;
	} items[LOGGED_COMMANDS];
};

static bool names_file(int folder, struct slice argument)
{
	AUTO_FREE char *path = string_format("%s/%.*s", argument.data[0] == '/' ? "root" : "cwd",
	                                     SLICE_ARGS(argument));
	struct statx status;
	return statx(folder, path, AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT, STATX_TYPE, &status) ==
	               0 &&
	       S_ISREG(status.stx_mode);
}

/* An option, a setting, a URL, or USER:PASSWORD@HOST. */
static bool may_begin_secrets(struct slice word)
{
	const char *colon = memchr(word.data, ':', word.length);
	return (word.data[0] == '-' && word.length > 1) || slice_contains(word, "=") ||
	       slice_contains(word, "://") ||
	       (colon && memchr(colon, '@', word.data + word.length - colon));
}

/* An argument is shown only if a file of that name exists, which no secret is likely to be. */
static void append_label(struct buffer *label, int folder, struct slice arguments)
{
	struct slice first = slice_split(&arguments, '\0');
	if (memchr(first.data, ' ', first.length) && !names_file(folder, first)) {
		/* It gave itself a title, in which it may have repeated options or URLs. */
		for (struct slice word;
		     (word = next_word(&first)).length && !may_begin_secrets(word);)
			buffer_printf(label, "%s%.*s", label->length ? " " : "", SLICE_ARGS(word));
		return;
	}
	buffer_puts(label, basename(first.data));
	struct slice previous = first;
	for (int count = 0, files = 0;
	     arguments.length && count < MOST_ARGUMENTS && files < MOST_FILES; count++) {
		struct slice argument = slice_split(&arguments, '\0');
		if (argument.length && argument.data[0] != '-' && !slice_is(previous, "-o") &&
		    !strstr(buffer_string(label), argument.data) && names_file(folder, argument)) {
			buffer_printf(label, " %s", argument.data);
			files++;
		}
		previous = argument;
	}
}

bool look_at_command(struct look *look, int folder, struct command_words *words)
{
	struct slice arguments = look_read(look, folder, "cmdline");
	while (arguments.length && !arguments.data[arguments.length - 1])
		arguments.length--;
	if (!arguments.length)
		return false;
	SCOPED(buffer) label = {0};
	append_label(&label, folder, arguments);
	snprintf(words->label, sizeof words->label, "%s", buffer_string(&label));
	size_t length = MIN(arguments.length, sizeof words->line - 1);
	for (size_t i = 0; i < length; i++)
		words->line[i] = (char)(arguments.data[i] ?: ' ');
	words->line[length] = '\0';
	return true;
}

struct watch {
	struct look look;
	struct logged_commands *shared;
	bool takes_all;
	struct int_map family;
	VEC(struct young_process {
		int32_t pid;
		uint32_t age;
		uint64_t slot;
	}) young;
};

static int32_t latest_pid(struct look *look)
{
	const char *last = strrchr(look_read(look, AT_FDCWD, "/proc/loadavg").data, ' ');
	return last ? (int32_t)strtol(last, NULL, 10) : 0;
}

/* Threads draw their ids from the same counter. */
static void meet(struct watch *watch, int32_t pid)
{
	struct slice status =
		look_read(&watch->look, AT_FDCWD, format_short("/proc/%d/status", pid).text);
	struct slice leader = value_of(status, "Tgid:"), parent = value_of(status, "PPid:");
	bool is_wanted =
		next_number(&leader, 10) == (uint64_t)pid &&
		(watch->takes_all || int_map_get(&watch->family, next_number(&parent, 10)));
	if (!watch->takes_all && (is_wanted || int_map_get(&watch->family, pid)))
		int_map_set(&watch->family, pid, is_wanted);
	if (is_wanted)
		vec_push(&watch->young, (struct young_process){pid, 0, watch->shared->count++});
}

/* Returns whether it is still there. */
static bool log_command(struct watch *watch, const struct young_process *process)
{
	int folder = open(format_short("/proc/%d", process->pid).text, O_PATH | O_CLOEXEC);
	struct command_words words;
	if (folder < 0)
		return false;
	if (look_at_command(&watch->look, folder, &words)) {
		struct logged_command *slot =
			&watch->shared->items[process->slot % LOGGED_COMMANDS];
		slot->pid = 0;
		slot->words = words;
		slot->pid = process->pid;
	}
	close(folder);
	return true;
}

static _Noreturn void keep_watch(struct watch *watch)
{
	for (int32_t known = latest_pid(&watch->look);; usleep(ROUND_US)) {
		int32_t latest = latest_pid(&watch->look);
		for (int32_t pid = MAX(latest < known ? 0 : known, latest - MOST_NEW_PIDS);
		     pid++ < latest;)
			meet(watch, pid);
		known = latest;

		size_t kept = 0;
		VEC_EACH (process, &watch->young)
			if ((process->age & (process->age - 1) || log_command(watch, process)) &&
			    process->age++ < LAST_AGE)
				watch->young.items[kept++] = *process;
		watch->young.count = kept;
	}
}

void command_log_start(struct command_log *log, const struct numbers *roots)
{
	void *shared = mmap(NULL, sizeof *log->shared, PROT_READ | PROT_WRITE,
	                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		memory_exhausted();
	*log = (struct command_log){helper_fork(OWN_RECORDER_COMM, STDIN_FILENO), shared};
	if (log->watcher != 0)
		return;
	struct watch watch = {.shared = shared, .takes_all = !roots};
	for (size_t i = 0; roots && i < roots->list.count; i++) {
		int_map_set(&watch.family, roots->list.items[i], true);
		vec_push(&watch.young,
		         (struct young_process){roots->list.items[i], 0, watch.shared->count++});
	}
	keep_watch(&watch);
}

void command_log_stop(struct command_log *log)
{
	helper_abandon(log->watcher);
	if (log->shared)
		munmap(log->shared, sizeof *log->shared);
}

void command_log_copy(const struct command_log *log, struct look *look)
{
	uint64_t count = log->shared->count;
	for (uint64_t i = count - MIN(count, LOGGED_COMMANDS); i < count; i++) {
		const struct logged_command *logged = &log->shared->items[i % LOGGED_COMMANDS];
		if (logged->pid)
			vec_push(&look->snapshot->processes,
			         (struct snapshot_process){
					 logged->pid,
					 .label = look_keep(look, slice_of(logged->words.label)),
					 .command_line =
						 look_keep(look, slice_of(logged->words.line)),
					 .is_gone = true});
	}
}
