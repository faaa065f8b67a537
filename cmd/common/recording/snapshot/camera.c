#include "camera.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "../sudo.h"
#include "base/text.h"
#include "model/capture_info.h"
#include "parsers/snapshot.h"
#include "render/snapshot.h"
#include "symbols/settings.h"

enum { PATIENCE_MS = 500, MOST_HANGS = 4 };
enum { TIME_PER_LOOK = 50 }; /* early looks take at most one part in so many of one CPU */

struct headway {
	_Atomic uint64_t steps;
	_Atomic int32_t pid; /* that is being read; 0 once none is */
};

void camera_init(struct camera *camera, const struct recording_request *request, pid_t command,
                 const char *draft)
{
	bool is_alone = !request->whole_machine && !request->pids.count;
	*camera = (struct camera){
		.survey = {.takes_all = request->whole_machine,
	                   .is_all_new = is_alone,
	                   .recorder = getpid(),
	                   .command = command},
		.at_start.capture = basename(draft),
		.latest = -1,
	};
	VEC_EACH (pid, &request->pids)
		vec_push(&camera->survey.roots.list, (int32_t)*pid);
	if (is_alone)
		vec_push(&camera->survey.roots.list, command);
	command_log_start(&camera->commands, request->whole_machine ? NULL : &camera->survey.roots);
}

void camera_deinit(struct camera *camera)
{
	command_log_stop(&camera->commands);
	numbers_deinit(&camera->survey.roots);
	int_map_deinit(&camera->survey.careful);
	snapshot_deinit(&camera->at_start);
	if (camera->latest >= 0)
		close(camera->latest);
}

void camera_start(struct camera *camera, uint64_t launched)
{
	struct snapshot *at_start = &camera->at_start;
	snapshot_deinit(at_start);
	*at_start = (struct snapshot){
		.capture = at_start->capture, .launched = launched, .start = monotonic_now()};
	struct timespec now;
	clock_gettime(CLOCK_BOOTTIME, &now);
	camera->survey.start_ns = camera->survey.start_ns ?: now.tv_sec * NS_PER_S + now.tv_nsec;
	camera->next_look = camera->survey.is_all_new ? at_start->start + 200 * NS_PER_MS : 0;
	struct look look = {.snapshot = at_start};
	look_at_machine(&look, NULL);
	buffer_deinit(&look.text);
}

/* What the look before saw of a process that has ended since is the last that is known of it. */
static void keep_the_departed(struct snapshot *snapshot, struct snapshot *earlier)
{
	snapshot_index(snapshot);
	VEC_EACH (process, &earlier->processes) {
		const struct snapshot_process *now = snapshot_process(snapshot, process->pid);
		if (!process->is_gone && (!now || now->is_gone)) {
			process->is_gone = true;
			vec_push(&snapshot->processes, *process);
		}
	}
}

/* It runs in a process of its own, which frees nothing. The snapshot goes to standard input. */
static _Noreturn void look_and_write(struct camera *camera, struct snapshot *earlier,
                                     struct headway *headway)
{
	struct snapshot snapshot = {camera->at_start.capture, camera->at_start.launched,
	                            .start = camera->at_start.start, .shows_command_lines = true};
	struct look look = {.snapshot = &snapshot, .steps = &headway->steps};
	camera->survey.current = &headway->pid;
	command_log_copy(&camera->commands, &look);
	survey_processes(&camera->survey, &look);
	headway->pid = 0;
	keep_the_departed(&snapshot, earlier);
	look_at_machine(&look, &camera->at_start);
	snapshot.end = monotonic_now();
	FILE *out = fdopen(STDIN_FILENO, "w");
	if (out)
		snapshot_write(out, &snapshot);
	_exit(out && fclose(out) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* A look hangs if it stays asleep at one step. One that only lacks a CPU does not. */
static bool await_look(pid_t looker, const struct headway *headway)
{
	enum { PAUSE_MS = 2 };
	struct look own = {0};
	uint64_t steps = 0;
	for (int waited_ms = 0; !child_has_ended(looker) && waited_ms < PATIENCE_MS;
	     waited_ms += PAUSE_MS) {
		poll(NULL, 0, PAUSE_MS);
		if (headway->steps != steps || !headway->pid ||
		    look_at_status(&own, AT_FDCWD, format_short("/proc/%d/stat", looker).text)
		                    .state == 'R')
			waited_ms = 0;
		steps = headway->steps;
	}
	buffer_deinit(&own.text);
	return child_has_ended(looker);
}

bool camera_read(const struct camera *camera, struct snapshot *latest)
{
	OWNED(input) input = NULL;
	struct error *error =
		input_open(format_short("/proc/self/fd/%d", camera->latest).text, NULL, &input)
			?: snapshot_read(input, latest);
	bool is_read = !error;
	error_destroy(error);
	return is_read;
}

bool camera_look(struct camera *camera)
{
	SCOPED(snapshot) earlier = {0};
	if (camera->latest >= 0 && camera->survey.is_all_new && !camera_read(camera, &earlier))
		return false;
	struct headway *headway = mmap(NULL, sizeof *headway, PROT_READ | PROT_WRITE,
	                               MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (headway == MAP_FAILED)
		memory_exhausted();

	bool is_done = false;
	for (int hangs = 0; hangs <= MOST_HANGS; hangs++) {
		int file = memfd_create("snapshot", MFD_CLOEXEC);
		camera->survey.is_all_careful = hangs == MOST_HANGS;
		headway->pid = 0;
		pid_t looker = helper_fork(OWN_RECORDER_COMM, file);
		if (looker == 0)
			look_and_write(camera, &earlier, headway);
		bool has_ended = await_look(looker, headway);
		is_done = has_ended && child_wait(looker) == 0;
		if (camera->latest >= 0 && is_done)
			close(camera->latest);
		if (is_done)
			camera->latest = file;
		else
			close(file);
		if (has_ended)
			break;
		int_map_set(&camera->survey.careful, headway->pid, true);
		helper_abandon(looker);
	}
	munmap(headway, sizeof *headway);
	return is_done;
}

void camera_tick(struct camera *camera)
{
	uint64_t before = monotonic_now();
	if (!camera->next_look || before < camera->next_look)
		return;
	camera_look(camera);
	uint64_t now = monotonic_now();
	camera->next_look = now + MAX(TIME_PER_LOOK * (now - before),
	                              MIN(now - camera->at_start.start, NS_PER_S));
}

struct error *camera_save(const struct camera *camera, const char *capture)
{
	AUTO_FREE char *path = string_format("%s" SNAPSHOT_SUFFIX, capture);
	int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	ssize_t sent = -1;
	for (off_t done = 0;
	     file >= 0 && (sent = sendfile(file, camera->latest, &done, INT32_MAX)) > 0;)
		continue;
	if (file >= 0 && close(file) == 0 && sent == 0)
		return sudo_give_file(path);
	struct error *error = error_errno("%s", path);
	unlink(path);
	return error;
}
