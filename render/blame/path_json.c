#include <inttypes.h>

#include "members.h"
#include "render/blame.h"

static void fill_thread(struct json_object *object, const void *list, size_t index)
{
	const struct path_thread *thread = (const struct path_thread *)list + index;
	json_set_actor(object, thread->actor);
	json_set_count(object, "span_ns", thread->span_ns);
}

static void set_activity(struct json_object *object, const struct activity *activity)
{
	json_set_actor(object, activity->actor);
	json_set_state(object, activity);
	json_set_site(object, "site", activity->site);
}

static void fill_cause(struct json_object *object, const void *list, size_t index)
{
	static const char *const endings[] = {
		[PATH_INTERRUPT] = "interrupt",
		[PATH_UNKNOWN_WAKER] = "unknown-waker",
		[PATH_UNRECORDED_WAKER] = "unrecorded-waker",
		[PATH_REPEATED_THREAD] = "repeated-thread",
		[PATH_STILL_WAITING] = "still-waiting",
	};
	const struct explanation *explanation = list;
	const struct path_node *route[MAX_PATH_DEPTH];
	const struct path_cause *cause = &explanation->causes.items[index];
	uint32_t count = explanation_route(explanation, cause->main_node, route);
	const struct path_node *last = route[count - 1];
	struct activity activity = last->activity;
	activity.actor = cause->actor;
	json_set_count(object, "total_ns", cause->ns);
	set_activity(object, &activity);
	json_set_text(object, "end", endings[last->end]);
	json_set_text(object, "waker", last->waker);
	json_set_text(object, "runnable_cause",
	              state_is_runnable(activity.state) ? runnable_cause_name(last->cause) : NULL);
	json_set_count(object, "chain_ns", last->ns);
	struct json_object *chain = json_add_array(object, "chain");
	for (uint32_t i = 0; i < count; i++) {
		struct activity gap = {.actor = {PATH_GAP_FRAME, UNKNOWN_ID, UNKNOWN_ID, true},
		                       .state = STATE_BLOCKED};
		set_activity(json_append_object(chain),
		             route[i]->is_gap ? &gap : &route[i]->activity);
	}
}

static void fill_occupant(struct json_object *object, const void *list, size_t index)
{
	const struct cpu_occupant *occupant = (const struct cpu_occupant *)list + index;
	json_set_actor(object, occupant->actor);
	json_set_count(object, "total_ns", occupant->ns);
	json_set_text(object, "cause", runnable_cause_name(occupant->cause));
	json_set_text(object, "cgroup", occupant->cgroup);
	json_set_count(object, "idle_cpu_ns", occupant->idle_cpu_ns);
	json_set_site(object, "site", occupant->site);
}

static void fill_cgroup(struct json_object *object, const void *list, size_t index)
{
	const struct cgroup_in_front *cgroup = (const struct cgroup_in_front *)list + index;
	json_set_text(object, "cgroup", cgroup->cgroup);
	json_set_count(object, "total_ns", cgroup->ns);
}

static void write_explanation(FILE *out, const struct explanation *explanation)
{
	fprintf(out, "\"total_ns\": %" PRIu64 ",\n", explanation->ns);
	json_stream_array(out, "causes", explanation, explanation->causes.count, fill_cause);
	fputs(",\n", out);
	json_stream_array(out, "cpu_occupants", explanation->occupants.items,
	                  explanation->occupants.count, fill_occupant);
	fputs(",\n", out);
	json_stream_array(out, "cgroups_in_front", explanation->cgroups.items,
	                  explanation->cgroups.count, fill_cgroup);
	fprintf(out,
	        ",\n\"throttled_ns\": %" PRIu64 ",\n\"idle_cpu_ns\": %" PRIu64
	        ",\n\"interrupted_ns\": %" PRIu64,
	        explanation->runnable.ns[RUNNABLE_THROTTLED],
	        explanation->runnable.ns[RUNNABLE_PINNED], explanation->interruption.ns);
}

static void write_waits(FILE *out, const struct path_report *report)
{
	fputs("\"waits\": [", out);
	for (size_t i = 0; i < report->waits.count; i++) {
		const struct explained_wait *wait = &report->waits.items[i];
		struct json_object *waiter = json_object_new_object();
		set_activity(waiter, &wait->activity);
		fputs(i ? ",\n{\"waiter\": " : "\n{\"waiter\": ", out);
		json_write_item(out, waiter);
		fprintf(out, ",\n\"start_ns\": %" PRIu64 ",\n", wait->start);
		write_explanation(out, &wait->explanation);
		fputc('}', out);
	}
	fputc(']', out);
}

void path_report_write_json(FILE *out, const struct path_report *report)
{
	uint64_t span = 0;
	VEC_EACH (thread, &report->threads)
		span += thread->span_ns;
	fprintf(out, "{\"span_ns\": %" PRIu64 ",\n", span);
	json_stream_array(out, "threads", report->threads.items, report->threads.count,
	                  fill_thread);
	fputs(",\n", out);
	if (report->is_by_wait)
		write_waits(out, report);
	else
		write_explanation(out, &report->whole);
	fputs("}\n", out);
}
