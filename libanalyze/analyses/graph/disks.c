/* A wait for a disk looks the same whoever is to blame. Its stack and the disk's requests tell. */
#include "base/majority.h"
#include "model/snapshot.h"
#include "steps.h"

struct disk_study {
	struct graph *graph;
	thread_id big_writer;     /* of the threads at the limit on dirty pages, or NO_THREAD */
	struct int_map at_limit;  /* the pids that reclaimed under their cgroup's memory limit */
	struct int_map blamed_ns; /* by program */
};

static void disk_study_deinit(struct disk_study *study)
{
	int_map_deinit(&study->at_limit);
	int_map_deinit(&study->blamed_ns);
}

/* What the snapshot counted in the nearest cgroup above a thread that has any. */
static uint64_t refaults_of(const struct graph *graph, thread_id thread)
{
	const struct snapshot_cgroup *cgroup = NULL;
	while ((cgroup = snapshot_cgroup_above(graph->history->trace->snapshot,
	                                       graph->roles.of[thread].cgroup, cgroup)))
		if (cgroup->refaults)
			return cgroup->refaults;
	return 0;
}

/* All writers are throttled alike, but the big one spends the most time in its calls. */
static void note_limits(struct disk_study *study)
{
	struct graph *graph = study->graph;
	uint64_t most_ns = 0;
	for (thread_id id = 0; id < thread_count(graph); id++) {
		unsigned signs = 0;
		uint64_t dirty_ns = 0, reads = 0;
		VEC_EACH (sample, &graph->history->threads.items[id].samples)
			signs |= graph_signs(graph, sample->stack);
		VEC_EACH (edge, &graph->threads[id].edges) {
			unsigned own = edge->rule == WAIT_DISK || edge->rule == WAIT_MEMORY
			                       ? edge_signs(graph, id, edge)
			                       : 0;
			dirty_ns += own & SIGN_DIRTY_LIMIT ? edge_ns(edge) : 0;
			reads += !!(own & SIGN_CACHED_READ);
			signs |= own;
		}
		/* Reclaim is often too quick for any sample to fall in it. */
		if (signs & SIGN_MEMORY_LIMIT || (reads && 2 * refaults_of(graph, id) > reads))
			int_map_set(&study->at_limit, graph->roles.of[id].pid, 1);
		if (dirty_ns > most_ns) {
			most_ns = dirty_ns;
			study->big_writer = id;
		}
	}
}

/* From the requests that completed meanwhile, on the device whose completion came last. */
static void judge_by_requests(struct disk_study *study, thread_id thread, struct edge *wait)
{
	struct graph *graph = study->graph;
	const struct thread_role *roles = graph->roles.of;
	const struct past_request *requests = graph->history->requests.items;
	size_t after = vec_first_later(&graph->history->requests, 0, wait->end);
	struct majority programs = {0}, threads = {0};
	uint64_t all_ns = 0, busy_since = wait->end, busy_ns = 0;
	for (size_t back = 1;
	     back <= MIN(after, MAX_STEPS) && requests[after - back].end > wait->start; back++) {
		const struct past_request *request = &requests[after - back];
		if (request->device != (wait->object = requests[after - 1].device))
			continue;
		uint64_t start = MAX(request->start, wait->start), ns = request->end - start;
		busy_ns += MAX(MIN(request->end, busy_since), start) - start;
		busy_since = MIN(busy_since, start);
		all_ns += ns;
		/* The journal and the flusher write for everybody. */
		thread_id issuer =
			request->issuer != NO_THREAD && roles[request->issuer].is_background
				? study->big_writer
				: request->issuer;
		if (issuer != NO_THREAD && roles[issuer].program != roles[thread].program) {
			majority_vote(&programs, roles[issuer].program, ns);
			majority_vote(&threads, issuer, ns);
		}
		if (back == MAX_STEPS)
			busy_ns += busy_since - wait->start;
	}
	if (!all_ns)
		return;
	if (2 * busy_ns < edge_ns(wait) && roles[thread].cgroup &&
	    edge_ns(wait) >= ORDINARY_CPU_WAIT_NS) {
		wait->rule = WAIT_IO_LIMIT;
	} else if (2 * majority_leader(&programs).votes > all_ns) {
		wait->rule = WAIT_NEIGHBOUR_IO;
		wait->on = majority_leader(&threads).candidate;
	} else if (wait->rule == WAIT_DISK) {
		wait->rule = WAIT_OWN_IO;
	}
}

static void judge(struct disk_study *study, thread_id thread, struct edge *wait)
{
	struct graph *graph = study->graph;
	const struct thread_role *roles = graph->roles.of;
	unsigned signs = edge_signs(graph, thread, wait);
	wait->object = NO_ID;
	if (signs & SIGN_DIRTY_LIMIT) {
		wait->rule = WAIT_DIRTY_LIMIT;
		wait->on = study->big_writer;
	} else if (signs & SIGN_IO_LIMIT) {
		wait->rule = WAIT_IO_LIMIT;
	} else if (signs & SIGN_CACHED_READ && int_map_get(&study->at_limit, roles[thread].pid)) {
		wait->rule = WAIT_REFAULT;
	} else {
		wait->rule = signs & SIGN_SYNC ? WAIT_SYNC : WAIT_DISK;
		judge_by_requests(study, thread, wait);
	}
	bool blames_other = (wait->rule == WAIT_DIRTY_LIMIT || wait->rule == WAIT_NEIGHBOUR_IO) &&
	                    roles[wait->on].program != roles[thread].program;
	if (blames_other && !roles[thread].is_background)
		int_map_add(&study->blamed_ns, roles[wait->on].program, edge_ns(wait));
}

void study_disks(struct graph *graph)
{
	SCOPED(disk_study) study = {graph, .big_writer = NO_THREAD};
	note_limits(&study);
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (edge, &graph->threads[id].edges)
			if (edge->rule == WAIT_DISK)
				judge(&study, id, edge);
	/* A program that keeps others waiting is no victim of its own load. */
	for (thread_id id = 0; id < thread_count(graph); id++) {
		role_id program = graph->roles.of[id].program;
		uint64_t blamed_ns = int_map_get(&study.blamed_ns, program);
		if (blamed_ns < NOTABLE_WAIT_NS)
			continue;
		VEC_EACH (edge, &graph->threads[id].edges)
			if (edge->rule == WAIT_OWN_IO || edge->rule == WAIT_SYNC ||
			    (edge->rule == WAIT_DIRTY_LIMIT &&
			     graph->roles.of[edge->on].program == program))
				edge->rule = WAIT_DISK_HOG;
	}
}
