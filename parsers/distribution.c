#include "parsers/distribution.h"

#include <ctype.h>
#include <inttypes.h>
#include <json-c/json.h>

#include "base/text.h"
#include "model/event.h"
#include "parsers/input_kind.h"

enum { CHUNK_LENGTH = 1 << 16 };

static struct error *get(struct json_object *object, const char *key, enum json_type type,
                         struct json_object **value)
{
	if (!json_object_object_get_ex(object, key, value))
		return error_new("\"%s\" is missing", key);
	if (!json_object_is_type(*value, type))
		return error_new("\"%s\" has the type %s, not %s", key,
		                 json_type_to_name(json_object_get_type(*value)),
		                 json_type_to_name(type));
	return NULL;
}

static bool is_null(struct json_object *object, const char *key)
{
	struct json_object *value;
	return !json_object_object_get_ex(object, key, &value) || !value;
}

/* json-c clamps what does not fit, so the largest number of all cannot be believed. */
static struct error *get_number(struct json_object *object, const char *key, uint64_t *number)
{
	struct json_object *value;
	TRY(get(object, key, json_type_int, &value));
	*number = json_object_get_uint64(value);
	if (json_object_get_int64(value) < 0 || *number == UINT64_MAX)
		return error_new("\"%s\" is out of range", key);
	return NULL;
}

static struct error *get_optional_id(struct json_object *object, const char *key, int32_t *id)
{
	*id = UNKNOWN_ID;
	if (is_null(object, key))
		return NULL;
	uint64_t number;
	TRY(get_number(object, key, &number));
	if (number > INT32_MAX)
		return error_new("\"%s\" is out of range", key);
	*id = (int32_t)number;
	return NULL;
}

static struct error *get_text(struct json_object *object, const char *key, const char **text)
{
	struct json_object *value;
	TRY(get(object, key, json_type_string, &value));
	*text = json_object_get_string(value);
	if (strlen(*text) != (size_t)json_object_get_string_len(value))
		return error_new("\"%s\" holds a NUL", key);
	return NULL;
}

static struct error *get_optional_text(struct json_object *object, const char *key,
                                       const char **text)
{
	return is_null(object, key) ? NULL : get_text(object, key, text);
}

/* `*choice` is `count` until a document has set it. */
static struct error *get_choice(struct json_object *object, const char *key,
                                const char *const *names, unsigned count, unsigned *choice)
{
	const char *name;
	TRY(get_text(object, key, &name));
	unsigned found = 0;
	while (found < count && strcmp(names[found], name) != 0)
		found++;
	if (found == count)
		return error_new("\"%s\" has the unknown value '%.40s'", key, name);
	if (*choice != count && *choice != found)
		return error_new("it was made with --%s %s, which does not merge with --%s %s", key,
		                 name, key, names[*choice]);
	*choice = found;
	return NULL;
}

static struct error *read_bucket(struct json_object *object, struct histogram *histogram)
{
	struct bucket bucket;
	uint64_t high_ns;
	TRY(get_number(object, "low_ns", &bucket.low_ns));
	TRY(get_number(object, "high_ns", &high_ns));
	TRY(get_number(object, "count", &bucket.count));
	if (bucket.low_ns > HISTOGRAM_MAX_NS || bucket.low_ns != bucket_low(bucket.low_ns) ||
	    high_ns != bucket_high(bucket.low_ns))
		return error_new("its bounds are not those of a bucket");
	size_t before = histogram->buckets.count;
	if (before && bucket.low_ns <= histogram->buckets.items[before - 1].low_ns)
		return error_new("it is out of order");
	if (!bucket.count)
		return error_new("it is empty");
	vec_push(&histogram->buckets, bucket);
	return NULL;
}

static struct error *check_against_buckets(const struct histogram *histogram)
{
	/* Sums of at most MAX_SAVED_VALUES counts; the totals matter only if those fit 64 bits. */
	unsigned __int128 count = 0, least = 0, most = 0;
	VEC_EACH (bucket, &histogram->buckets) {
		count += bucket->count;
		least += (unsigned __int128)bucket->count * bucket->low_ns;
		most += (unsigned __int128)bucket->count * (bucket_high(bucket->low_ns) - 1);
	}
	if (count != histogram->count)
		return error_new("\"count\" is not the sum of the buckets");
	if (histogram->total_ns < least || histogram->total_ns > most)
		return error_new("\"total_ns\" does not fit the buckets");

	const struct bucket *buckets = histogram->buckets.items;
	size_t used = histogram->buckets.count;
	if (histogram->min_ns > histogram->max_ns || histogram->max_ns > HISTOGRAM_MAX_NS ||
	    bucket_low(histogram->min_ns) != (used ? buckets[0].low_ns : 0) ||
	    bucket_low(histogram->max_ns) != (used ? buckets[used - 1].low_ns : 0))
		return error_new("\"min_ns\" or \"max_ns\" does not fit the buckets");
	return NULL;
}

static struct error *read_histogram(struct json_object *object, struct histogram *histogram)
{
	TRY(get_number(object, "count", &histogram->count));
	TRY(get_number(object, "total_ns", &histogram->total_ns));
	TRY(get_number(object, "min_ns", &histogram->min_ns));
	TRY(get_number(object, "max_ns", &histogram->max_ns));
	struct json_object *buckets;
	TRY(get(object, "buckets", json_type_array, &buckets));
	for (size_t i = 0; i < json_object_array_length(buckets); i++)
		TRY(error_prefix(read_bucket(json_object_array_get_idx(buckets, i), histogram),
		                 "buckets[%zu]", i));
	return check_against_buckets(histogram);
}

static struct error *read_incident(struct json_object *object, struct incident *incident)
{
	TRY(get_number(object, "start_ns", &incident->start_ns));
	TRY(get_optional_id(object, "pid", &incident->pid));
	TRY(get_optional_id(object, "tid", &incident->tid));
	TRY(get_optional_id(object, "cpu", &incident->cpu));
	TRY(get_optional_text(object, "comm", &incident->comm));
	return get_optional_text(object, "host", &incident->host);
}

static struct error *check_room(const struct group *all, const struct group *part)
{
	if (part->histogram.count >= UINT64_MAX - all->histogram.count ||
	    part->histogram.total_ns >= UINT64_MAX - all->histogram.total_ns ||
	    part->censored >= UINT64_MAX - all->censored)
		return error_new("the merged sums overflow 64 bits");
	return NULL;
}

static struct error *read_group(struct json_object *object, struct distribution *distribution)
{
	SCOPED(histogram) histogram = {0};
	struct group group = {0};
	TRY(get_text(object, "key", &group.key));
	if (distribution->by == BY_TID)
		TRY(get_optional_text(object, "comm", &group.comm));
	TRY(get_number(object, "censored", &group.censored));
	TRY(get_number(object, "censored_max_ns", &group.censored_max_ns));
	TRY(read_histogram(object, &histogram));
	if (histogram.count) {
		struct json_object *worst;
		TRY(get(object, "worst", json_type_object, &worst));
		TRY(error_prefix(read_incident(worst, &group.worst), "worst"));
	}
	group.histogram = histogram;
	TRY(check_room(&distribution->all, &group));
	distribution_add(distribution, &group);
	return NULL;
}

static struct error *read_document(struct json_object *document, struct distribution *distribution)
{
	const char *format = json_object_get_string(json_object_object_get(document, "format"));
	if (!format || strcmp(format, DISTRIBUTION_FORMAT) != 0)
		return error_new("this JSON was not written by wait-hist --format json");
	uint64_t version;
	TRY(get_number(document, "version", &version));
	if (version != DISTRIBUTION_VERSION)
		return error_new("it has format version %" PRIu64 ", and this wait-hist reads only "
		                 "version %d",
		                 version, DISTRIBUTION_VERSION);
	TRY(get_choice(document, "of", quantity_names, QUANTITY_COUNT, &distribution->of));
	TRY(get_choice(document, "by", grouping_names, GROUPING_COUNT, &distribution->by));

	struct json_object *groups;
	TRY(get(document, "groups", json_type_array, &groups));
	for (size_t i = 0; i < json_object_array_length(groups); i++)
		TRY(error_prefix(read_group(json_object_array_get_idx(groups, i), distribution),
		                 "groups[%zu]", i));
	return NULL;
}

struct json_reader {
	struct input *input;
	struct json_tokener *tokener;
	struct json_object *document;
	uint64_t line;
};

static void json_reader_deinit(struct json_reader *reader)
{
	json_tokener_free(reader->tokener);
	json_object_put(reader->document);
}

static struct error *peek_chunk(struct json_reader *reader, struct slice *chunk)
{
	TRY(input_peek(reader->input, CHUNK_LENGTH, chunk));
	chunk->length = MIN(chunk->length, CHUNK_LENGTH);
	return NULL;
}

/* Returns how many values those bytes may have begun. */
static size_t consume(struct json_reader *reader, struct slice chunk, size_t count)
{
	size_t values = 0;
	for (size_t i = 0; i < count; i++) {
		reader->line += chunk.data[i] == '\n';
		values += chunk.data[i] == ',' || chunk.data[i] == '[' || chunk.data[i] == '{';
	}
	input_consume(reader->input, count);
	return values;
}

/* Files that were joined end to end each bring their own byte order mark. */
static struct error *skip_to_document(struct json_reader *reader, bool *has_more)
{
	for (;;) {
		struct slice chunk;
		TRY(peek_chunk(reader, &chunk));
		size_t count = chunk.length - without_bom(chunk).length;
		while (count < chunk.length && isspace((unsigned char)chunk.data[count]))
			count++;
		*has_more = chunk.length > 0;
		if (!count)
			return NULL;
		consume(reader, chunk, count);
	}
}

/* json-c takes hundreds of bytes for a value, so both limits bound memory. */
static struct error *parse_document(struct json_reader *reader)
{
	const char *name = input_name(reader->input);
	json_object_put(MOVE(reader->document));
	json_tokener_reset(reader->tokener);
	for (size_t bytes = 0, values = 0;
	     bytes <= MAX_SAVED_BYTES && values <= MAX_SAVED_VALUES;) {
		struct slice chunk;
		TRY(peek_chunk(reader, &chunk));
		if (!chunk.length)
			return error_new("%s: line %" PRIu64 ": the JSON is cut short", name,
			                 reader->line);
		reader->document =
			json_tokener_parse_ex(reader->tokener, chunk.data, (int)chunk.length);
		enum json_tokener_error status = json_tokener_get_error(reader->tokener);
		size_t parsed = json_tokener_get_parse_end(reader->tokener);
		bytes += parsed;
		values += consume(reader, chunk, parsed);
		if (status == json_tokener_success)
			return NULL;
		if (status != json_tokener_continue || !parsed)
			return error_new("%s: line %" PRIu64 ": invalid JSON: %s", name,
			                 reader->line, json_tokener_error_desc(status));
	}
	return error_new("%s: a saved histogram may have at most %d MiB and %s values", name,
	                 MAX_SAVED_BYTES >> 20, format_count(MAX_SAVED_VALUES).text);
}

static struct error *require_json(struct input *input)
{
	enum input_kind kind;
	TRY(input_identify(input, &kind));
	if (kind == INPUT_PERF_DATA || kind == INPUT_PERF_SCRIPT || kind == INPUT_FTRACE)
		return error_new("%s: is a capture, not a saved histogram; leave out --merge",
		                 input_name(input));
	return kind == INPUT_JSON ? NULL : input_wrong_kind(input, kind, "a saved histogram");
}

struct error *distribution_read(struct input *input, struct distribution *distribution)
{
	TRY(require_json(input));
	SCOPED(json_reader) reader = {.input = input, .tokener = json_tokener_new(), .line = 1};
	if (!reader.tokener)
		memory_exhausted();

	for (;;) {
		bool has_more;
		TRY(skip_to_document(&reader, &has_more));
		if (!has_more)
			break;
		uint64_t first_line = reader.line;
		TRY(parse_document(&reader));
		TRY(error_prefix(read_document(reader.document, distribution), "%s: line %" PRIu64,
		                 input_name(input), first_line));
	}
	if (input_damage(input))
		return error_new("%s: cannot decompress it: %s", input_name(input),
		                 input_damage(input));
	return NULL;
}
