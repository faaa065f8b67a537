#include "scanner.h"

#include <inttypes.h>

/* Copied runs are short, since the merge holds one in memory for every CPU. */
enum { MAPPED_STEP = 1 << 20, STREAM_STEP = MAX_RECORD_SIZE + 1 };

/* Bytes that begin with a record. Scanning drops what it has dealt with. */
struct stretch {
	struct slice bytes;
	struct place place;
	bool is_lasting;
	struct error *damage; /* the cause, if the next record is damaged */
};

void scanner_init(struct scanner *scanner, struct recording *recording, struct sorter *sorter)
{
	*scanner = (struct scanner){.recording = recording, .sorter = sorter};
	scanner->losses.sorter = sorter;
}

void scanner_deinit(struct scanner *scanner)
{
	VEC_EACH (file, &scanner->files)
		input_destroy(file->input);
	vec_deinit(&scanner->files);
	decompressor_deinit(&scanner->decompressor);
	losses_deinit(&scanner->losses);
	error_destroy(scanner->damage);
}

void scanner_add_file(struct scanner *scanner, struct input *input, uint64_t end)
{
	vec_push(&scanner->files, (struct data_file){input, end});
}

struct error *scanner_describe(const struct scanner *scanner, struct place place, const char *cause)
{
	return error_new("%s: %soffset %" PRIu64 ": %s",
	                 input_name(scanner->files.items[place.file].input),
	                 place.is_compressed ? "compressed data at " : "", place.offset, cause);
}

static struct input *current_input(const struct scanner *scanner)
{
	return scanner->files.items[scanner->file_index].input;
}

static struct cursor cursor_at(const struct scanner *scanner, struct slice bytes)
{
	return cursor_over(bytes, scanner->recording->swapped);
}

static void drop(struct stretch *stretch, size_t length)
{
	stretch->bytes = slice_from(stretch->bytes, length);
	if (!stretch->place.is_compressed)
		stretch->place.offset += length;
}

static inline bool is_sorted_later(const struct record *record)
{
	return record_is_wanted(record) && record->type != PERF_RECORD_LOST &&
	       record->type != PERF_RECORD_LOST_SAMPLES && record->type != PERF_RECORD_THROTTLE;
}

static inline void note_record(struct scanner *scanner, const struct record *record, int32_t cpu)
{
	losses_note_record(&scanner->losses, record->time, cpu);
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		scanner->has_samples = true;
		if (scanner->probes)
			probes_add(scanner->probes, *record);
		break;
	case PERF_RECORD_SWITCH:
		scanner->has_samples = scanner->recording->targets.has_task_switches = true;
		break;
	case PERF_RECORD_SWITCH_CPU_WIDE:
		scanner->has_samples = scanner->recording->targets.has_cpu_switches = true;
		break;
	default:
		break;
	}
}

/* Hands over the sorted run at the start of the stretch. A record with no time keeps its place. */
static struct error *scan_run(struct scanner *scanner, struct stretch *stretch)
{
	enum { PREFETCH_DISTANCE = 2048 };
	const struct attrs *attrs = &scanner->recording->attrs;
	struct cursor rest = cursor_at(scanner, stretch->bytes);
	uint64_t first_time = 0, time = scanner->last_time;
	size_t length = 0;
	for (struct record record; record_frame(rest, &record) && is_sorted_later(&record);) {
		__builtin_prefetch(rest.at + PREFETCH_DISTANCE);
		const char *damage = record_stamp(&record, attrs);
		if (damage) {
			stretch->damage = error_new("%s", damage);
			break;
		}
		int32_t cpu = record_cpu(&record, attrs);
		if (cpu == UNKNOWN_ID && record_exceeds_cpu_limit(&record)) {
			stretch->damage =
				error_new("a CPU number is beyond the limit of %d", MAX_CPUS);
			break;
		}
		if (length && record.time < time)
			break;
		time = record.time == NO_TIME ? time : record.time;
		first_time = length ? first_time : time;
		note_record(scanner, &record, cpu);
		cursor_skip(&rest, record.size);
		length += record.size;
	}
	if (!length)
		return NULL;
	scanner->last_time = time;
	losses_note_run_end(&scanner->losses, time);
	struct slice run = {stretch->bytes.data, length};
	TRY(sorter_add_run(scanner->sorter, run, stretch->is_lasting, first_time, stretch->place));
	drop(stretch, length);
	return NULL;
}

static void end_round(struct scanner *scanner)
{
	losses_end_round(&scanner->losses);
	if (scanner->files.count == 1)
		sorter_end_round(scanner->sorter, scanner->losses.latest);
}

/* Acts on a record that is not sorted, and is complete in itself. */
static struct error *scan_lone_record(struct scanner *scanner, struct stretch *stretch,
                                      struct record *record)
{
	struct recording *recording = scanner->recording;
	if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES) {
		const char *damage = record_stamp(record, &recording->attrs);
		if (damage)
			stretch->damage = error_new("%s", damage);
		else
			TRY(losses_read(&scanner->losses, record));
	} else if (record->type == PERF_RECORD_THROTTLE) {
		recording->info->throttles++;
	} else if (record->type == RECORD_FINISHED_ROUND) {
		end_round(scanner);
	} else {
		stretch->damage =
			recording_read_record(recording, record->type, record->misc, record->body);
	}
	if (!stretch->damage)
		drop(stretch, record->size);
	return NULL;
}

/* These carry other data, inside them or behind them. */
static bool is_envelope(const struct record *record)
{
	return record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2 ||
	       record->type == RECORD_TRACING_DATA || record->type == RECORD_AUXTRACE;
}

/* Stops at damage, at an incomplete record, or at an envelope. */
static struct error *scan_stretch(struct scanner *scanner, struct stretch *stretch)
{
	while (!stretch->damage && stretch->bytes.length >= RECORD_HEADER_SIZE) {
		struct record record;
		bool is_whole = record_frame(cursor_at(scanner, stretch->bytes), &record);
		if (record.size < RECORD_HEADER_SIZE)
			stretch->damage =
				error_new("a record claims a size of %u bytes", record.size);
		else if (!is_whole || is_envelope(&record))
			break;
		else if (is_sorted_later(&record))
			TRY(scan_run(scanner, stretch));
		else
			TRY(scan_lone_record(scanner, stretch, &record));
	}
	return NULL;
}

static struct place current_place(const struct scanner *scanner)
{
	return (struct place){
		.file = scanner->file_index,
		.is_compressed = scanner->decompressor.has_more,
		.offset = input_offset(current_input(scanner)),
	};
}

static void consume(struct scanner *scanner, size_t length)
{
	input_consume(current_input(scanner), length);
	scanner->bytes_scanned += length;
}

/* `cause` is NULL for a proper end, and is consumed. */
static struct error *end_file(struct scanner *scanner, struct place place, struct error *cause)
{
	if (!cause && scanner->decompressor.unread.length)
		cause = error_new("the compressed data ends inside a record");
	if (cause && !scanner->damage)
		scanner->damage = scanner_describe(scanner, place, cause->message);
	error_destroy(cause);
	decompressor_deinit(&scanner->decompressor);
	scanner->bytes_to_skip = 0;
	if (scanner->file_index + 1 < scanner->files.count) {
		scanner->file_index++;
		return NULL;
	}
	scanner->is_done = true;
	sorter_end_input(scanner->sorter);
	bool is_cut_short = scanner->damage || scanner->is_unfinished;
	return losses_finish(&scanner->losses, is_cut_short && scanner->files.count == 1);
}

static struct error *end_file_here(struct scanner *scanner, struct error *cause)
{
	return end_file(scanner, current_place(scanner), cause);
}

static struct error *scan_decompressed(struct scanner *scanner)
{
	struct decompressor *decompressor = &scanner->decompressor;
	struct stretch stretch = {.place = current_place(scanner)};
	const char *damage = decompressor_step(decompressor);
	if (decompressor_exceeds_limit(decompressor))
		return error_new("%s: expands to more than %d times its size, which is the limit",
		                 input_name(current_input(scanner)), MAX_EXPANSION);

	stretch.bytes = decompressor->unread;
	struct error *error = scan_stretch(scanner, &stretch);
	if (error) {
		error_destroy(stretch.damage);
		return error;
	}
	decompressor->unread = stretch.bytes;
	struct record next;
	if (!stretch.damage && damage)
		stretch.damage = error_new("cannot decompress it: %s", damage);
	if (!stretch.damage && record_frame(cursor_at(scanner, stretch.bytes), &next))
		stretch.damage = error_new("a record of type %u cannot be compressed", next.type);
	if (stretch.damage)
		return end_file(scanner, stretch.place, stretch.damage);
	if (!decompressor->has_more)
		consume(scanner, scanner->compressed_size);
	return NULL;
}

/* At least `wanted` bytes of the current file's records, unless they end first. */
static struct error *peek(struct scanner *scanner, size_t wanted, struct slice *window)
{
	const struct data_file *file = &scanner->files.items[scanner->file_index];
	TRY(input_peek(file->input, wanted, window));
	window->length = MIN(window->length, file->end - input_offset(file->input));
	return NULL;
}

static struct error *read_tracing_data(struct scanner *scanner, const struct record *record)
{
	enum { LARGEST_ENVELOPE = 16 };
	uint32_t length = u32_at(record->body, 0);
	if (length > MAX_TRACING_DATA)
		return end_file_here(scanner,
		                     error_new("the tracepoint formats are larger than the "
		                               "limit of %d MiB",
		                               MAX_TRACING_DATA >> 20));
	/* simpleperf counts the data in the record's size; perf does not. */
	bool is_inside = record->size > LARGEST_ENVELOPE;
	size_t start = is_inside ? RECORD_HEADER_SIZE + sizeof length : record->size;
	size_t size = is_inside ? record->size : start + length;

	struct slice window;
	TRY(peek(scanner, size, &window));
	if (window.length < size)
		return end_file_here(scanner,
		                     error_new("the file ends inside the tracepoint formats"));
	struct slice data = {window.data + start, size - start};
	struct error *damage = formats_read(&scanner->recording->formats, data);
	if (damage)
		return end_file_here(scanner, damage);
	consume(scanner, size);
	return NULL;
}

static struct error *open_envelope(struct scanner *scanner, const struct record *record)
{
	struct cursor body = record->body;
	if (record->type == RECORD_TRACING_DATA)
		return read_tracing_data(scanner, record);
	if (record->type == RECORD_AUXTRACE) {
		scanner->bytes_to_skip = cursor_u64(&body);
		consume(scanner, record->size);
		return NULL;
	}
	uint64_t length = record->type == RECORD_COMPRESSED2 ? cursor_u64(&body) : body.left;
	struct slice compressed = cursor_bytes(&body, length);
	if (body.failed)
		return end_file_here(scanner, error_new("compressed data overruns its record"));
	scanner->recording->is_compressed = true;
	scanner->compressed_size = record->size;
	decompressor_feed(&scanner->decompressor, compressed);
	if (!scanner->decompressor.has_more)
		consume(scanner, record->size);
	return NULL;
}

/* Why the records stop with `left` bytes unread, or NULL if that is their proper end. */
static struct error *cause_of_end(const struct scanner *scanner, size_t left)
{
	const struct data_file *file = &scanner->files.items[scanner->file_index];
	uint64_t end = input_offset(file->input) + left;
	if (input_damage(file->input) && end != file->end)
		return error_new("cannot decompress any further: %s", input_damage(file->input));
	if (file->end != UINT64_MAX && end < file->end)
		return error_new("the file ends %" PRIu64 " bytes before its records do",
		                 file->end - end);
	if (left || scanner->bytes_to_skip)
		return error_new(end == file->end ? "a record runs past the end of the records"
		                                  : "the file ends inside a record");
	return NULL;
}

struct error *scanner_step(struct scanner *scanner)
{
	if (scanner->decompressor.has_more)
		return scan_decompressed(scanner);

	struct stretch stretch = {
		.place = current_place(scanner),
		.is_lasting = input_is_mapped(current_input(scanner)),
	};
	TRY(peek(scanner, STREAM_STEP, &stretch.bytes));
	if (scanner->bytes_to_skip && stretch.bytes.length) {
		size_t length = MIN(scanner->bytes_to_skip, stretch.bytes.length);
		scanner->bytes_to_skip -= length;
		consume(scanner, length);
		return NULL;
	}
	/* With 2>&1, perf's closing words follow the last record. */
	if (slice_starts_with(stretch.bytes, "[ perf record:"))
		return end_file_here(scanner, NULL);

	size_t length = MIN(stretch.bytes.length, stretch.is_lasting ? MAPPED_STEP : STREAM_STEP);
	stretch.bytes.length = length;
	struct error *error = scan_stretch(scanner, &stretch);
	if (error) {
		error_destroy(stretch.damage);
		return error;
	}
	consume(scanner, length - stretch.bytes.length);
	if (stretch.damage)
		return end_file_here(scanner, stretch.damage);
	if (stretch.bytes.length < length)
		return NULL;
	struct record record;
	if (record_frame(cursor_at(scanner, stretch.bytes), &record))
		return open_envelope(scanner, &record);
	return end_file_here(scanner, cause_of_end(scanner, length));
}
