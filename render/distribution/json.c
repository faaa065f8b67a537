#include "render/json.h"

#include <inttypes.h>

#include "render/distribution.h"

static struct json_object *json_incident(const struct incident *incident)
{
	struct json_object *object = json_object_new_object();
	json_set_count(object, "start_ns", incident->start_ns);
	json_set_id(object, "pid", incident->pid);
	json_set_id(object, "tid", incident->tid);
	json_set_text(object, "comm", incident->comm);
	json_set_id(object, "cpu", incident->cpu);
	json_set_text(object, "host", incident->host);
	return object;
}

static void add_buckets(struct json_object *object, const struct histogram *histogram)
{
	struct json_object *buckets = json_add_array(object, "buckets");
	VEC_EACH (bucket, &histogram->buckets) {
		struct json_object *item = json_append_object(buckets);
		json_set_count(item, "low_ns", bucket->low_ns);
		json_set_count(item, "high_ns", bucket_high(bucket->low_ns));
		json_set_count(item, "count", bucket->count);
	}
}

static struct json_object *json_group(const struct group *group, enum grouping by)
{
	const struct histogram *histogram = &group->histogram;
	struct json_object *object = json_object_new_object();
	json_set_text(object, "key", group->key);
	if (by == BY_TID)
		json_set_text(object, "comm", group->comm);
	json_set_count(object, "count", histogram->count);
	for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
		uint64_t ns;
		bool is_supported = histogram_percentile(histogram, &percentiles[i], &ns);
		json_set(object, percentiles[i].key,
		         is_supported ? json_object_new_uint64(ns) : NULL);
	}
	json_set_count(object, "min_ns", histogram->min_ns);
	json_set_count(object, "max_ns", histogram->max_ns);
	json_set_count(object, "total_ns", histogram->total_ns);
	json_set_count(object, "censored", group->censored);
	json_set_count(object, "censored_max_ns", group->censored_max_ns);
	json_set(object, "worst", histogram->count ? json_incident(&group->worst) : NULL);
	add_buckets(object, histogram);
	return object;
}

/* A group at a time, so that thousands of them cost no memory. */
static void write_groups(FILE *out, const char *key, const struct distribution *distribution)
{
	fprintf(out, ",\"%s\":[", key);
	for (size_t i = 0; i < distribution->groups.count; i++) {
		fputs(i ? ",\n" : "\n", out);
		json_write_item(out, json_group(&distribution->groups.items[i], distribution->by));
	}
	fputs("\n]", out);
}

void distribution_write_json(FILE *out, const struct distribution *distribution,
                             const struct distribution *baseline)
{
	fprintf(out,
	        "{\"format\":\"%s\",\"version\":%d,\"of\":\"%s\",\"by\":\"%s\",\"censored\":"
	        "%" PRIu64,
	        DISTRIBUTION_FORMAT, DISTRIBUTION_VERSION, quantity_names[distribution->of],
	        grouping_names[distribution->by], distribution->all.censored);
	write_groups(out, "groups", distribution);
	if (baseline)
		write_groups(out, "baseline", baseline);
	fputs("}\n", out);
}
