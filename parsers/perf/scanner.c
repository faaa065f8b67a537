#include "scanner.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "metadata.h"

/* Runs are short, since the merge holds one in memory for every CPU. */
enum { STEP = MAX_RECORD_SIZE + 1 };

enum { SCAN_PREFETCH = 4096 };

/* Bytes that begin with a record. Scanning drops what it has dealt with. */
struct chunk {
	struct slice bytes;
	struct place place;
	struct input *lender; /* that has them mapped, or NULL */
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
	error_destroy(scanner->first_bad_record);
}

void scanner_add_file(struct scanner *scanner, struct input *input, uint64_t end)
{
	vec_push(&scanner->files, (struct data_file){input, end});
}

static struct error *error_at(const struct scanner *scanner, struct place place, const char *cause)
{
	return error_new("%s: %soffset %" PRIu64 ": %s",
	                 input_name(scanner->files.items[place.file].input),
	                 place.is_compressed ? "compressed data at " : "", place.offset, cause);
}

void scanner_note_bad_record(struct scanner *scanner, struct place place, const char *cause)
{
	if (!scanner->bad_records++)
		scanner->first_bad_record = error_at(scanner, place, cause);
}

static struct input *current_input(const struct scanner *scanner)
{
	return scanner->files.items[scanner->file_index].input;
}

static struct cursor cursor_at(const struct scanner *scanner, struct slice bytes)
{
	return cursor_over(bytes, scanner->recording->swapped);
}

static void drop(struct chunk *chunk, size_t length)
{
	chunk->bytes = slice_from(chunk->bytes, length);
	if (!chunk->place.is_compressed)
		chunk->place.offset += length;
}

/* Whether the record makes an event. */
static inline bool is_sorted_later(const struct record *record)
{
	const uint32_t types = 1 << PERF_RECORD_MMAP | 1 << PERF_RECORD_COMM |
	                       1 << PERF_RECORD_EXIT | 1 << PERF_RECORD_FORK |
	                       1 << PERF_RECORD_SAMPLE | 1 << PERF_RECORD_MMAP2 |
	                       1 << PERF_RECORD_SWITCH | 1 << PERF_RECORD_SWITCH_CPU_WIDE |
	                       1 << PERF_RECORD_KSYMBOL | 1 << RECORD_DEFERRED_CALLCHAIN;
	return record->type < 32 && types >> record->type & 1;
}

/* `types` has a bit for each type of record in the run. */
static void note_types(struct scanner *scanner, uint32_t types)
{
	struct target_evidence *targets = &scanner->recording->targets;
	targets->has_task_switches |= types >> PERF_RECORD_SWITCH & 1;
	targets->has_cpu_switches |= types >> PERF_RECORD_SWITCH_CPU_WIDE & 1;
	scanner->has_samples |= (types >> PERF_RECORD_SAMPLE & 1) || targets->has_task_switches ||
	                        targets->has_cpu_switches;
}

/* The sorted run that `bytes` begins with, at `time`. A record with no time keeps its place. */
ALWAYS_INLINE struct slice find_run(struct scanner *scanner, struct slice bytes, uint64_t time,
                                    bool swapped)
{
	const struct attrs *attrs = &scanner->recording->attrs;
	struct buffer_share share = {0};
	uint32_t types = 0;
	struct slice rest = bytes;
	for (struct record record;
	     record_frame(cursor_over(rest, swapped), &record) && is_sorted_later(&record);
	     rest = slice_from(rest, record.size)) {
		record_prefetch_after(&record, SCAN_PREFETCH);
		if (record_identify(&record, attrs) || record.cpu >= MAX_CPUS || record.time < time)
			break;
		time = record.time == NO_TIME ? time : record.time;
		types |= 1U << record.type;
		losses_note_record(&scanner->losses, &share, &record);
	}
	losses_note_share(&scanner->losses, &share);
	note_types(scanner, types);
	scanner->last_time = time;
	return slice_between(bytes.data, rest.data);
}

static void probe_run(struct scanner *scanner, struct slice run)
{
	for (struct record record; record_frame(cursor_at(scanner, run), &record) &&
	                           !record_identify(&record, &scanner->recording->attrs);
	     run = slice_from(run, record.size)) {
		probes_add(scanner->probes, record);
		if (record.type == PERF_RECORD_SAMPLE && record.attr->head.period != ABSENT)
			scanner->recording->attrs.list.items[record.attr->index]
				->has_long_periods |=
				stamp_u64(&record, record.attr->head.period) > 1;
	}
}

/* Hands over the sorted run at the start of the chunk. */
static struct error *scan_run(struct scanner *scanner, struct chunk *chunk, uint64_t first_time)
{
	first_time = first_time == NO_TIME ? scanner->last_time : first_time;
	struct slice run = scanner->recording->swapped
	                           ? find_run(scanner, chunk->bytes, first_time, true)
	                           : find_run(scanner, chunk->bytes, first_time, false);
	if (scanner->probes)
		probe_run(scanner, run);
	scanner->is_after_bad_record = false;
	losses_note_run_end(&scanner->losses, scanner->last_time);
	TRY(sorter_add_run(scanner->sorter, run, chunk->lender, first_time, chunk->place));
	drop(chunk, run.length);
	return NULL;
}

/* Whatever it was, it may have ended a wait. */
static struct error *skip_bad_record(struct scanner *scanner, struct chunk *chunk,
                                     const struct record *record, const char *cause)
{
	scanner_note_bad_record(scanner, chunk->place, cause);
	drop(chunk, record->size);
	if (scanner->is_after_bad_record)
		return NULL;
	scanner->is_after_bad_record = true;
	uint64_t time = scanner->last_time < FIRST_FAKE_TIME ? scanner->last_time : 0;
	return sorter_add_hole(scanner->sorter, time,
	                       (struct hole){.cpu = UNKNOWN_ID, .until = time + 1, .count = 1});
}

static struct error *scan_stamped(struct scanner *scanner, struct chunk *chunk,
                                  struct record *record)
{
	const char *fault = record_identify(record, &scanner->recording->attrs);
	if (fault)
		return skip_bad_record(scanner, chunk, record, fault);
	if (record->cpu >= MAX_CPUS) {
		AUTO_FREE char *cause = string_format("CPU %d is beyond the limit of %d CPUs",
		                                      record->cpu, MAX_CPUS);
		return error_at(scanner, chunk->place, cause);
	}
	if (is_sorted_later(record))
		return scan_run(scanner, chunk, record->time);
	drop(chunk, record->size);
	return losses_read(&scanner->losses, record);
}

static void end_round(struct scanner *scanner)
{
	if (scanner->files.count > 1)
		return;
	losses_end_round(&scanner->losses);
	sorter_end_round(scanner->sorter, scanner->losses.latest);
}

static struct error *scan_record(struct scanner *scanner, struct chunk *chunk,
                                 struct record *record)
{
	if (is_sorted_later(record) || record->type == PERF_RECORD_LOST ||
	    record->type == PERF_RECORD_LOST_SAMPLES)
		return scan_stamped(scanner, chunk, record);
	if (record->type == 0 || record->type > LAST_PLAUSIBLE_RECORD)
		return skip_bad_record(scanner, chunk, record, "a record has an impossible type");

	if (record->type == PERF_RECORD_THROTTLE)
		scanner->recording->throttles++;
	else if (record->type == RECORD_FINISHED_ROUND)
		end_round(scanner);
	else
		chunk->damage = recording_read_record(scanner->recording, record->type,
		                                      record->misc, record_fields(record));
	if (!chunk->damage)
		drop(chunk, record->size);
	return NULL;
}

/* These carry other data, inside them or behind them. */
static bool is_envelope(const struct record *record)
{
	return record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2 ||
	       record->type == RECORD_TRACING_DATA || record->type == RECORD_AUXTRACE;
}

/* Stops at damage, at an incomplete record, or at an envelope. */
static struct error *scan_chunk(struct scanner *scanner, struct chunk *chunk)
{
	while (!chunk->damage && chunk->bytes.length >= RECORD_HEADER_SIZE) {
		struct record record;
		bool is_whole = record_frame(cursor_at(scanner, chunk->bytes), &record);
		if (record.size < RECORD_HEADER_SIZE)
			chunk->damage =
				error_new("a record claims a size of %u bytes", record.size);
		else if (!is_whole || is_envelope(&record))
			break;
		else
			TRY(scan_record(scanner, chunk, &record));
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
	bool is_cut = cause || scanner->is_unfinished;
	if (!is_cut && decompressor_is_unfinished(&scanner->decompressor))
		TRY(losses_cut_stream(&scanner->losses, scanner->files.count > 1));
	if (cause && !scanner->damage)
		scanner->damage = error_at(scanner, place, cause->message);
	error_destroy(cause);
	decompressor_deinit(&scanner->decompressor);
	scanner->bytes_to_skip = 0;
	if (is_cut)
		TRY(scanner->files.count == 1 ? losses_cut_round(&scanner->losses)
		                              : losses_cut_file(&scanner->losses));
	if (scanner->file_index + 1 < scanner->files.count) {
		scanner->file_index++;
		losses_end_round(&scanner->losses);
		return NULL;
	}
	scanner->is_done = true;
	sorter_end_input(scanner->sorter);
	return losses_finish(&scanner->losses);
}

static struct error *end_file_here(struct scanner *scanner, struct error *cause)
{
	return end_file(scanner, current_place(scanner), cause);
}

static struct error *scan_decompressed(struct scanner *scanner)
{
	struct decompressor *decompressor = &scanner->decompressor;
	struct chunk chunk = {.place = current_place(scanner)};
	const char *damage = decompressor_step(decompressor);
	if (decompressor_exceeds_limit(decompressor))
		return error_new("%s: expands to more than %d times its size, which is the limit",
		                 input_name(current_input(scanner)), MAX_EXPANSION);

	chunk.bytes = decompressor->unread;
	TRY(scan_chunk(scanner, &chunk));
	decompressor->unread = chunk.bytes;
	struct record next;
	if (!chunk.damage && damage)
		chunk.damage = error_new("cannot decompress it: %s", damage);
	if (!chunk.damage && record_frame(cursor_at(scanner, chunk.bytes), &next))
		chunk.damage = error_new("a record of type %u cannot be compressed", next.type);
	if (chunk.damage)
		return end_file(scanner, chunk.place, chunk.damage);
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
	uint32_t length = u32_at(record_fields(record), 0);
	if (length > MAX_TRACING_DATA)
		return error_new(
			"%s: its tracepoint formats take more than %d MiB, which is the limit",
			input_name(current_input(scanner)), MAX_TRACING_DATA >> 20);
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
	struct cursor body = record_fields(record);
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

	struct chunk chunk = {
		.place = current_place(scanner),
		.lender = input_is_mapped(current_input(scanner)) ? current_input(scanner) : NULL,
	};
	TRY(peek(scanner, STEP, &chunk.bytes));
	if (scanner->bytes_to_skip && chunk.bytes.length) {
		size_t length = MIN(scanner->bytes_to_skip, chunk.bytes.length);
		scanner->bytes_to_skip -= length;
		consume(scanner, length);
		return NULL;
	}
	/* With 2>&1, perf's closing words follow the last record. */
	if (slice_starts_with(chunk.bytes, "[ perf record:"))
		return end_file_here(scanner, NULL);

	size_t length = MIN(chunk.bytes.length, STEP);
	chunk.bytes.length = length;
	if (chunk.lender)
		run_store_touch(&scanner->sorter->store, chunk.lender, chunk.bytes);
	TRY(scan_chunk(scanner, &chunk));
	consume(scanner, length - chunk.bytes.length);
	if (chunk.damage)
		return end_file_here(scanner, chunk.damage);
	if (chunk.bytes.length < length)
		return NULL;
	struct record record;
	if (record_frame(cursor_at(scanner, chunk.bytes), &record))
		return open_envelope(scanner, &record);
	return end_file_here(scanner, cause_of_end(scanner, length));
}
