/* events CAPTURE: prints the clock reference, and then each sample as a line of tab-separated
 * fields. */
#include <inttypes.h>
#include <stdio.h>

#include "parsers/capture.h"

static void print_task(struct task_ref task)
{
	printf("%.*s:%d [%d] ", SLICE_ARGS(task.comm), task.global_tid, task.priority);
}

static void print_file_lock(const struct file_lock_event *lock)
{
	printf("%x %" PRIu64 " type=%d flags=%u pid=%d owner=%" PRIx64 " %" PRId64 "-%" PRId64
	       " ret=%d",
	       lock->device, lock->inode, lock->type, lock->flags, lock->global_pid, lock->owner,
	       lock->start, lock->end, lock->result);
}

static void print_details(const struct event *event)
{
	if (event->kind == EVENT_SWITCH) {
		print_task(event->sched_switch.prev);
		print_task(event->sched_switch.next);
	} else if (event->kind >= EVENT_WAKING && event->kind <= EVENT_WAKEUP_NEW) {
		print_task((struct task_ref){event->wakee.global_tid, event->wakee.priority,
		                             event->wakee.comm});
	} else if (event->kind == EVENT_MIGRATE) {
		print_task(event->migration.task);
		printf("%d>%d", event->migration.from_cpu, event->migration.to_cpu);
	} else if (event->kind == EVENT_TIMER_EXPIRE) {
		printf("%" PRIx64 " %" PRIx64 " %.*s", event->timer_callback.timer,
		       event->timer_callback.address, SLICE_ARGS(event->timer_callback.name));
	} else if (event->kind >= EVENT_SOFTIRQ_ENTER && event->kind <= EVENT_IRQ_EXIT) {
		printf("%u %.*s", event->interrupt.number, SLICE_ARGS(event->interrupt.name));
	} else if (event_is_file_lock(event->kind)) {
		print_file_lock(&event->file_lock);
	} else if (event->kind == EVENT_CONNECT) {
		printf("%08x:%u %s", event->connect.address, event->connect.port,
		       event->connect.has_failed ? "fails" : "begins");
	}
}

static struct error *print_events(const char *path)
{
	OWNED(capture) capture = NULL;
	TRY(capture_open(path, &(struct capture_settings){0}, &capture));
	const struct capture_info *info = &capture->info;
	printf("%" PRIu64 " %" PRIu64 "\n", info->clock_reference.wall_time,
	       info->clock_reference.capture_time);
	for (;;) {
		const struct event *event;
		TRY(capture->next(capture, &event));
		if (!event)
			return NULL;
		if (!event_is_sample(event->kind))
			continue;
		printf("%s\t%d\t%s\t", info->sources.items[event->source].name, event->tid,
		       capture_cgroup(info, event->cgroup) ?: "");
		print_details(event);
		putchar('\n');
	}
}

int main(int argc, char **argv)
{
	struct error *error =
		argc == 2 ? print_events(argv[1]) : error_new("usage: events CAPTURE");
	if (!error)
		return 0;
	fprintf(stderr, "%s\n", error->message);
	error_destroy(error);
	return 1;
}
