/*
 * perf.data as events. The scanner finds sorted runs, and the merger decodes their records in time
 * order into batches. Both run on a worker thread, a few batches ahead of the caller.
 */
#include "base/buffer.h"
#include "base/parallel.h"
#include "describe.h"
#include "directory.h"
#include "header.h"
#include "merger.h"
#include "parsers/capture.h"
#include "recovery.h"
#include "shortfalls.h"

/* How far to look for samples of a tracepoint that has no format. */
enum { PROBED_BYTES = 64 << 20 };

struct reader {
	struct capture capture;
	struct batch *batch; /* the one that the caller is reading, or NULL */

	/* The worker's, from the first event to the last. */
	UNSHARED struct capture_settings settings;
	struct recording recording;
	struct data_section data;
	struct reader *lender; /* of formats, or NULL */

	struct scanner scanner;
	struct sorter sorter;
	struct merger merger;
	struct batch *batches[PIPELINE_SLOTS]; /* each is NULL until it is first filled */

	size_t formats_bound;
	uint64_t lead; /* the bytes that had to be scanned ahead of the merge, when it last ran dry
	                */
	bool reports_progress; /* a stream reports its own */
	bool is_finished;
};

static void batch_destroy(struct batch *batch, struct run_store *store)
{
	if (!batch)
		return;
	run_store_release(store, &batch->spent);
	vec_deinit(&batch->spent.list);
	error_destroy(batch->error);
	free(batch);
}

static void reader_destroy(struct reader *reader)
{
	if (!reader)
		return;
	pipeline_destroy(reader->recording.pipeline);
	for (size_t slot = 0; slot < PIPELINE_SLOTS; slot++)
		batch_destroy(reader->batches[slot], &reader->sorter.store);
	decoder_deinit(&reader->merger.decoder);
	sorter_deinit(&reader->sorter);
	scanner_deinit(&reader->scanner);
	recording_deinit(&reader->recording);
	capture_destroy(reader->lender ? &reader->lender->capture : NULL);
	error_destroy(reader->data.damage);
	capture_info_deinit(&reader->capture.info);
	free(reader);
}
DEFINE_OWNED(reader)

static void destroy(struct capture *capture)
{
	reader_destroy((struct reader *)capture);
}

static void bind_events(struct reader *reader)
{
	recording_edit_info(&reader->recording);
	describe_events(&reader->recording);
	reader->formats_bound = reader->recording.formats.list.count;
	reader->merger.decoder.unmarked_state =
		switch_records_mark_preemption(reader->capture.info.kernel_release) ? TASK_SLEEPING
										    : TASK_UNKNOWN;
	reader->merger.decoder.follows_processes =
		capture_source(&reader->capture.info, EVENT_OFFCPU_SAMPLE) != NULL;
}

static void describe_container(struct reader *reader)
{
	const struct recording *recording = &reader->recording;
	AUTO_FREE char *text = string_format(
		"perf.data%s%s%s%s%s",
		reader->capture.info.format == CAPTURE_SIMPLEPERF ? ", from simpleperf" : "",
		recording->is_pipe ? ", pipe mode" : "",
		reader->scanner.files.count > 1 ? ", directory" : "",
		recording->is_compressed ? ", compressed" : "",
		recording->swapped != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) ? ", big-endian"
									       : "");
	reader->capture.info.container = arena_copy(&reader->capture.info.strings, slice_of(text));
}

static void finish(struct reader *reader)
{
	if (reader->is_finished)
		return;
	reader->is_finished = true;
	reader->capture.info.throttles = reader->recording.throttles;
	reader->capture.info.late_events = reader->merger.late_events;
	reader->capture.info.is_cut_short = reader->scanner.damage || reader->data.is_unfinished;
	describe_container(reader);
	if (reader->settings.findings)
		report_shortfalls(&reader->scanner, &reader->data, reader->settings.findings);
}

static struct error *scan_further(struct reader *reader)
{
	TRY(scanner_step(&reader->scanner));
	/* A pipe may bring an event or its format at any time. */
	if (reader->recording.attrs.list.count != reader->capture.info.sources.count ||
	    reader->recording.formats.list.count != reader->formats_bound)
		bind_events(reader);
	return NULL;
}

/* The scan can be a whole round ahead, so only what has been merged counts as done. */
static void report_progress(const struct reader *reader)
{
	const struct sorter *sorter = &reader->sorter;
	double share = (double)sorter->bytes_merged / (double)sorter->bytes_added;
	reader->settings.progress->done = (uint64_t)(share * (double)reader->scanner.bytes_scanned);
}

/* A batch never spans a scan, so what the scan learns reaches the caller at the same event on every
 * run. */
static struct error *read_events(struct reader *reader, struct batch *batch)
{
	const struct sorter *sorter = &reader->sorter;
	while (!sorter_first(sorter) && !reader->scanner.is_done) {
		TRY(scan_further(reader));
		reader->lead = sorter->bytes_added - sorter->bytes_merged;
	}
	/* The caller would idle while a whole round is scanned, so the scan keeps step with the
	 * merge. */
	while (sorter->bytes_added - sorter->bytes_merged < reader->lead &&
	       !reader->scanner.is_done)
		TRY(scan_further(reader));
	TRY(merger_fill(&reader->merger, batch));
	if (reader->reports_progress && reader->sorter.bytes_added)
		report_progress(reader);
	return NULL;
}

/* The worker's one task. */
static bool fill_batch(void *context, size_t slot)
{
	struct reader *reader = context;
	struct batch *batch = reader->batches[slot] = reader->batches[slot] ?: NEW(struct batch);
	run_store_release(&reader->sorter.store, &batch->spent);
	batch->count = 0;
	batch->free = batch->bytes;
	batch->error = read_events(reader, batch);
	batch->lost_records = reader->recording.lost_records;
	batch->is_last = batch->error || (reader->scanner.is_done && !reader->sorter.heap.count);
	return !batch->is_last;
}

static struct error *next(struct capture *capture, const struct event **ret);

NEVER_INLINE struct error *next_from_new_batch(struct reader *reader, const struct event **ret)
{
	*ret = NULL;
	do {
		struct batch *batch = reader->batch;
		if (batch && batch->error)
			return MOVE(batch->error);
		if (batch && batch->is_last) {
			finish(reader);
			return NULL;
		}
		batch = reader->batch = reader->batches[pipeline_next(reader->recording.pipeline)];
		reader->capture.info.lost_records = batch->lost_records;
		reader->capture.unread = batch->events;
		reader->capture.unread_end = batch->events + batch->count;
	} while (reader->capture.unread == reader->capture.unread_end);
	return next(&reader->capture, ret);
}

static struct error *next(struct capture *capture, const struct event **ret)
{
	struct reader *reader = (struct reader *)capture;
	if (reader->capture.unread == reader->capture.unread_end)
		return next_from_new_batch(reader, ret);
	const struct event *event = *ret = *reader->capture.unread++;
	/* Other events have source 0, and a branch here would often be mispredicted. */
	capture->info.sources.items[event->source].samples += event_is_sample(event->kind);
	return NULL;
}

static struct reader *reader_create(const char *name, const struct capture_settings *settings)
{
	struct reader *reader = NEW_UNSHARED(struct reader);
	reader->capture.next = next;
	reader->capture.destroy = destroy;
	reader->capture.info.name = arena_copy(&reader->capture.info.strings, slice_of(name));
	reader->settings = *settings;
	reader->merger.scanner = &reader->scanner;
	reader->merger.sorter = &reader->sorter;
	reader->capture.info.recorder = "perf";
	reader->recording.kernel.info = reader->recording.info = &reader->capture.info;
	reader->merger.decoder.recording = &reader->recording;
	reader->sorter.recording = &reader->recording;
	reader->merger.decoder.stacks_of = settings->stacks_of;
	scanner_init(&reader->scanner, &reader->recording, &reader->sorter);
	return reader;
}

static struct error *open_files(struct reader *reader, struct input *input, bool is_directory)
{
	struct error *error = header_read(input, &reader->recording, &reader->data);
	scanner_add_file(&reader->scanner, input, reader->data.end);
	TRY(error);
	reader->reports_progress = reader->settings.progress && input_is_mapped(input);
	reader->scanner.is_unfinished = reader->data.is_unfinished;
	if (is_directory || reader->recording.is_part_of_directory)
		TRY(directory_add_files(input_name(input), reader->settings.progress,
		                        &reader->scanner));
	if (reader->recording.is_part_of_directory && reader->scanner.files.count == 1)
		return error_new("%s: is only the header of a perf record --threads capture; name "
		                 "the directory that holds it and its data.N files",
		                 input_name(input));
	return NULL;
}

static struct error *open_lender(struct reader *reader)
{
	const char *path = reader->settings.formats_from;
	OWNED(capture) lender = NULL;
	TRY(capture_open(path, &(struct capture_settings){0}, &lender));
	if (lender->next != next)
		return error_new("%s: is %s, and --formats-from needs perf.data", path,
		                 lender->info.container);
	reader->lender = (struct reader *)MOVE(lender);
	return NULL;
}

/* All that describes a recording precedes its first sample, unless it was never written. */
static struct error *scan_opening(struct reader *reader, struct probes *probes)
{
	struct scanner *scanner = &reader->scanner;
	while (!scanner->is_done &&
	       (!scanner->has_samples || (reader->sorter.bytes_added < PROBED_BYTES &&
	                                  probes_want_more(probes, &reader->recording.attrs))))
		TRY(scanner_step(scanner));
	if (scanner->damage && !scanner->has_samples)
		return MOVE(scanner->damage);
	if (reader->recording.is_from_stat && !scanner->has_samples)
		return error_new("%s: holds the counts of perf stat record, not the samples of "
		                 "perf record; perf stat report reads it",
		                 reader->capture.info.name);
	if (!reader->recording.attrs.list.count)
		return error_new("%s: ends before it names any event", reader->capture.info.name);
	return NULL;
}

static struct error *start(struct reader *reader)
{
	struct recording *recording = &reader->recording;
	SCOPED(probes) probes = {.formats = &recording->formats};
	reader->scanner.probes = &probes;
	struct error *error = scan_opening(reader, &probes);
	reader->scanner.probes = NULL;
	TRY(error);

	recording->quirk = state_quirk_of(recording->info->kernel_release);
	if (recovery_is_needed(recording)) {
		if (reader->settings.formats_from)
			TRY(open_lender(reader));
		TRY(recover_formats(recording, &probes,
		                    reader->lender ? &reader->lender->recording : NULL));
	}
	bind_events(reader);
	describe_scope(recording);
	describe_container(reader);
	recording->pipeline = pipeline_create(fill_batch, reader);
	return NULL;
}

static struct error *open_reader(const char *name, struct input *input, bool is_directory,
                                 const struct capture_settings *settings, struct capture **ret)
{
	OWNED(reader) reader = reader_create(name, settings);
	TRY(open_files(reader, input, is_directory));
	TRY(start(reader));
	*ret = &MOVE(reader)->capture;
	return NULL;
}

struct error *perf_data_open(struct input *input, const struct capture_settings *settings,
                             struct capture **ret)
{
	return open_reader(input_name(input), input, false, settings, ret);
}

struct error *perf_directory_open(const char *path, const struct capture_settings *settings,
                                  struct capture **ret)
{
	struct input *input = NULL;
	TRY(directory_open_header(path, settings->progress, &input));
	return open_reader(path, input, true, settings, ret);
}
