#include "model/distribution.h"

#include "base/text.h"

const char *const quantity_names[QUANTITY_COUNT] = {
	"woken", "preempted", "runnable", "blocked", "offcpu", "running", "block-io",
};
const char *const grouping_names[GROUPING_COUNT] = {
	"none", "comm", "tid", "cpu", "reason", "device", "cgroup",
};

void distribution_deinit(struct distribution *distribution)
{
	VEC_EACH (group, &distribution->groups)
		histogram_deinit(&group->histogram);
	vec_deinit(&distribution->groups);
	histogram_deinit(&distribution->all.histogram);
	interner_deinit(&distribution->identities);
	interner_deinit(&distribution->names);
}

/* Names are kept as they are saved, so that a name from a file equals the one from its capture. */
static const char *keep_name(struct distribution *distribution, const char *name)
{
	if (!name)
		return NULL;
	SCOPED(buffer) printable = {0};
	text_append_printable(&printable, slice_of(name));
	uint32_t id = intern(&distribution->names, buffer_slice(&printable));
	return interner_key(&distribution->names, id).data;
}

static int compare_names(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : COMPARE(a != NULL, b != NULL);
}

static int compare_incidents(const struct incident *a, const struct incident *b)
{
	int order = COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->tid, b->tid);
	order = order ?: COMPARE(a->pid, b->pid) ?: COMPARE(a->cpu, b->cpu);
	return order ?: compare_names(a->comm, b->comm) ?: compare_names(a->host, b->host);
}

/* Of equal durations, the earliest is the worst. */
static bool has_worse_case(const struct group *part, const struct group *group)
{
	if (!part->histogram.count || !group->histogram.count)
		return part->histogram.count > 0;
	if (part->histogram.max_ns != group->histogram.max_ns)
		return part->histogram.max_ns > group->histogram.max_ns;
	return compare_incidents(&part->worst, &group->worst) < 0;
}

static void add_part(struct group *group, const struct group *part)
{
	if (has_worse_case(part, group))
		group->worst = part->worst;
	histogram_merge(&group->histogram, &part->histogram);
	group->censored += part->censored;
	group->censored_max_ns = MAX(group->censored_max_ns, part->censored_max_ns);
}

void distribution_add(struct distribution *distribution, const struct group *part)
{
	struct group kept = *part;
	kept.worst.comm = keep_name(distribution, part->worst.comm);
	kept.worst.host = keep_name(distribution, part->worst.host);

	/* Kept names are equal only where their pointers are. */
	const char *identity[] = {keep_name(distribution, part->key),
	                          keep_name(distribution, part->comm)};
	uint32_t id = intern(&distribution->identities, BYTES_OF(identity));
	struct group *group = vec_slot(&distribution->groups, id);
	group->key = identity[0];
	group->comm = identity[1];
	add_part(group, &kept);
	add_part(&distribution->all, &kept);
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	int order = COMPARE(b->histogram.total_ns, a->histogram.total_ns);
	return order ?: strverscmp(a->key, b->key) ?: compare_names(a->comm, b->comm);
}

void distribution_sort(struct distribution *distribution)
{
	vec_sort(&distribution->groups, compare_groups);
}
