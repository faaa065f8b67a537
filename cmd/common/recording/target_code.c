#include "target_code.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "symbols/frame_pointers.h"

#define OLD_PYTHON_ADVICE                                                                          \
	"Python before 3.12 cannot name its functions for perf; py-spy can, as with py-spy dump"

static const struct runtime {
	unsigned bit;
	const char *name;
	const char *files[4];           /* patterns for its programs and libraries */
	const char *variable, *setting; /* that make it write /tmp/perf-PID.map */
} runtimes[] = {
	{RUNS_PYTHON, "Python", {"python", "python3*", "libpython3*"}, "PYTHONPERFSUPPORT", "1"},
	{RUNS_NODE,
         "Node",
         {"node", "nodejs", "libnode.so*"},
         "NODE_OPTIONS",
         "--perf-basic-prof-only-functions --interpreted-frames-native-stack"},
	/* Before 16, the JVM would refuse the last option. */
	{RUNS_JAVA,
         "Java",
         {"java", "libjvm.so"},
         "JAVA_TOOL_OPTIONS",
         "-XX:+IgnoreUnrecognizedVMOptions -XX:+PreserveFramePointer "
         "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"},
};

static bool matches_any(const char *name, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, name, 0) != 0)
		patterns++;
	return *patterns;
}

static void note_runtime(struct target_code *code, const char *path)
{
	static const char *const old_pythons[] = {"*python3.[0-9]", "*python3.1[01]",
	                                          "libpython3.[0-9][.m]*", "libpython3.1[01].*",
	                                          NULL};
	for (size_t i = 0; i < COUNT_OF(runtimes); i++)
		if (matches_any(basename(path), runtimes[i].files))
			code->runtimes |= runtimes[i].bit;
	code->has_old_python |= matches_any(basename(path), old_pythons);
}

/*
 * The program decides, or else most of its libraries' bytes. The C library seldom keeps frame
 * pointers, which costs a native program one frame, but hides all that a runtime was doing.
 */
static struct target_code judge(const char *program, const struct words *libraries,
                                const char *root)
{
	static const char *const c_runtime[] = {"libc.so*",   "libc-*",    "ld-*",
	                                        "libm.so*",   "libm-*",    "libpthread*",
	                                        "libstdc++*", "libgcc_s*", NULL};
	struct target_code code = {.omits_frame_pointers = program_omits_frame_pointers(program)};
	AUTO_FREE char *real_path = realpath(program, NULL);
	struct stat status;
	int64_t omitting_bytes = stat(program, &status) == 0 ? -status.st_size : 0;
	note_runtime(&code, real_path ?: program);
	VEC_EACH (library, &libraries->list)
		note_runtime(&code, *library);
	VEC_EACH (library, &libraries->list) {
		AUTO_FREE char *path = string_format("%s%s", root, *library);
		bool is_c_runtime = matches_any(basename(path), c_runtime);
		if (code.omits_frame_pointers || (is_c_runtime && !code.runtimes) ||
		    stat(path, &status) != 0)
			continue;
		bool omits = program_omits_frame_pointers(path);
		code.omits_frame_pointers = omits && is_c_runtime;
		omitting_bytes += omits ? status.st_size : -status.st_size;
	}
	code.omits_frame_pointers |= omitting_bytes > 0;
	return code;
}

struct target_code target_code_of_process(uint32_t pid)
{
	SCOPED(buffer) maps = {0};
	SCOPED(words) libraries = {0};
	read_file_at(AT_FDCWD, format_short("/proc/%u/maps", pid).text, &maps);
	for (struct slice rest = buffer_slice(&maps); rest.length;) {
		AUTO_FREE char *line = string_copy(slice_split(&rest, '\n'));
		if (strstr(line, " r-xp ") && strstr(line, ".so") && strchr(line, '/'))
			words_add(&libraries, strchr(line, '/'));
	}
	return judge(format_short("/proc/%u/exe", pid).text, &libraries,
	             format_short("/proc/%u/root", pid).text);
}

/* The interpreter that a script's first line names, or NULL. The caller frees it. */
static char *find_interpreter(const char *path)
{
	char start[256] = "";
	int file = open(path, O_RDONLY | O_CLOEXEC);
	bool is_script = read(file, start, sizeof start - 1) > 2 && memcmp(start, "#!", 2) == 0;
	if (file >= 0)
		close(file);
	if (!is_script)
		return NULL;

	start[strcspn(start, "\n")] = '\0';
	char *rest, *name = strtok_r(start + 2, " \t", &rest);
	if (name && strcmp(basename(name), "env") == 0)
		do
			name = strtok_r(NULL, " \t", &rest);
		while (name && (name[0] == '-' || strchr(name, '=')));
	return name ? program_find(name) : NULL;
}

static struct target_code judge_program(const char *path)
{
	SCOPED(words) ldd = {0}, libraries = {0};
	SCOPED(buffer) listing = {0};
	words_add_each(&ldd, "ldd --");
	words_add(&ldd, path);
	program_succeeds(&ldd, &listing);
	for (struct slice rest = buffer_slice(&listing); rest.length;) {
		struct slice line = slice_split(&rest, '\n');
		if (memchr(line.data, '>', line.length))
			slice_split(&line, '>');
		line = slice_trim(slice_split(&line, '('));
		if (slice_starts_with(line, "/"))
			vec_push(&libraries.list, string_copy(line));
	}
	return judge(path, &libraries, "");
}

struct target_code target_code_of_command(const struct string_list *command)
{
	AUTO_FREE char *program = program_find(command->strings.items[0]);
	AUTO_FREE char *interpreter = program ? find_interpreter(program) : NULL;
	struct target_code code =
		program ? judge_program(interpreter ?: program) : (struct target_code){0};
	if (code.runtimes)
		return code;
	if (interpreter)
		code.runtimes = RUNS_PYTHON | RUNS_NODE | RUNS_JAVA;
	VEC_EACH (argument, &command->strings) {
		for (struct slice rest = slice_of(*argument); rest.length;) {
			AUTO_FREE char *word = string_copy(slice_split(&rest, ' '));
			note_runtime(&code, word);
		}
	}
	return code;
}

void turn_names_on(const struct invocation *invocation, struct target_code code)
{
	SCOPED(buffer) names = {0};
	for (const struct runtime *runtime = runtimes; runtime < runtimes + COUNT_OF(runtimes);
	     runtime++) {
		const char *own = getenv(runtime->variable);
		if (!(code.runtimes & runtime->bit) ||
		    (runtime->bit == RUNS_PYTHON && (own || code.has_old_python)))
			continue;
		/* The user's options come last, and so prevail. */
		AUTO_FREE char *value =
			string_format("%s%s%s", runtime->setting, own ? " " : "", own ?: "");
		setenv(runtime->variable, value, true);
		buffer_printf(&names, "%s%s", names.length ? ", " : "", runtime->variable);
	}
	if (names.length)
		command_note(invocation,
		             "set %s, so that runtimes name their functions; --no-runtime-names "
		             "does not",
		             names.data);
	if (code.has_old_python)
		command_note(invocation, OLD_PYTHON_ADVICE);
}

void advise_on_names(const struct invocation *invocation, uint32_t pid)
{
	struct target_code code = target_code_of_process(pid);
	if (code.runtimes & RUNS_JAVA) {
		command_note(
			invocation,
			"for Java's names, run this after the recording: jcmd %u Compiler.perfmap",
			pid);
	} else if (code.has_old_python) {
		command_note(invocation, OLD_PYTHON_ADVICE " --pid %u", pid);
	} else if (access(format_short("/proc/%u/root/tmp/perf-%u.map", pid, pid).text, F_OK) !=
	           0) {
		for (const struct runtime *runtime = runtimes;
		     runtime < runtimes + COUNT_OF(runtimes); runtime++)
			if (code.runtimes & runtime->bit)
				command_note(invocation, "for %s's names, restart %u with %s='%s'",
				             runtime->name, pid, runtime->variable,
				             runtime->setting);
	}
}
