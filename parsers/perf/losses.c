#include "losses.h"

#include "parsers/record_line.h"

void losses_deinit(struct losses *losses)
{
	vec_deinit(&losses->buffers);
}

static void add_saturating(uint64_t *sum, uint64_t count)
{
	if (__builtin_add_overflow(*sum, count, sum))
		*sum = UINT64_MAX;
}

static uint64_t earlier_of_known(uint64_t a, uint64_t b)
{
	return a && b ? MIN(a, b) : a ?: b;
}

void losses_note_share(struct losses *losses, const struct buffer_share *share)
{
	if (!share->bytes)
		return;
	losses->last_buffer = losses_buffer_index(losses, share->cpu);
	struct buffer_history *buffer = vec_slot(&losses->buffers, losses->last_buffer);
	buffer->last_time = share->last_time;
	buffer->last_round = losses->round;
	buffer->bytes += share->bytes;
	losses->latest = MAX(losses->latest, share->last_time);
	losses->earliest = earlier_of_known(losses->earliest, share->first_time);
}

void losses_note_run_end(struct losses *losses, uint64_t time)
{
	losses->earliest_run_end[0] = earlier_of_known(losses->earliest_run_end[0], time);
}

void losses_end_round(struct losses *losses)
{
	losses->round++;
	losses->latest_before_round[1] = losses->latest_before_round[0];
	losses->latest_before_round[0] = losses->latest;
	if (losses->earliest_run_end[0])
		losses->earliest_run_end[1] = losses->earliest_run_end[0];
	losses->earliest_run_end[0] = 0;
}

static struct buffer_history *history_of(struct losses *losses, size_t buffer)
{
	return vec_slot(&losses->buffers, buffer);
}

/* Where records do not name their buffer, any recent run may be the one that overflowed. */
static uint64_t hole_start(struct losses *losses, size_t buffer)
{
	uint64_t last_time = buffer ? history_of(losses, buffer)->last_time : 0;
	if (!last_time && history_of(losses, 0)->last_time)
		last_time =
			earlier_of_known(losses->earliest_run_end[0], losses->earliest_run_end[1]);
	return last_time ?: losses->earliest;
}

static struct error *add_hole(struct losses *losses, size_t buffer, uint64_t start, uint64_t until,
                              uint64_t count)
{
	add_saturating(&losses->sorter->recording->lost_records, count);
	struct hole hole = {.cpu = (int32_t)buffer - 1, .until = until, .count = count};
	return sorter_add_hole(losses->sorter, MIN(start ?: until, until), hole);
}

static struct error *read_lost(struct losses *losses, struct record record)
{
	struct cursor body = record_body(&record);
	uint64_t id = cursor_u64(&body), count = cursor_u64(&body);
	if (record.cpu == UNKNOWN_ID)
		record.cpu = attrs_owner(&losses->sorter->recording->attrs, id).cpu;
	size_t buffer = losses_buffer_index(losses, record.cpu);
	add_saturating(&history_of(losses, buffer)->reported, count);
	TRY(add_hole(losses, buffer, hole_start(losses, buffer), record.time ?: NO_TIME, count));
	struct buffer_share share = {0};
	losses_note_record(losses, &share, &record);
	losses_note_share(losses, &share);
	return NULL;
}

static void read_lost_samples(struct losses *losses, const struct record *record)
{
	struct recording *recording = losses->sorter->recording;
	uint64_t count = u64_at(record_body(record), 0);
	if (record->misc & MISC_DROPPED_BY_BPF)
		return;
	if (record->time && record->time != NO_TIME) {
		/* From the kernel: the hardware dropped samples, and the buffer has no hole. */
		add_saturating(&recording->lost_records, count);
		return;
	}
	int32_t cpu = attrs_owner(&recording->attrs, record_id(record, &recording->attrs)).cpu;
	add_saturating(&history_of(losses, losses_buffer_index(losses, cpu))->totalled, count);
}

static bool is_ring(const struct losses *losses)
{
	VEC_EACH (attr, &losses->sorter->recording->attrs.list)
		if ((*attr)->flags & ATTR_WRITE_BACKWARD)
			return true;
	return false;
}

struct error *losses_read(struct losses *losses, const struct record *record)
{
	/* A ring drops records only while perf saves it, which is after its last or before its
	 * first. */
	if (is_ring(losses))
		return NULL;
	if (record->type == PERF_RECORD_LOST)
		return read_lost(losses, *record);
	read_lost_samples(losses, record);
	return NULL;
}

/* The totals restate the LOST records, give or take one or two. */
static uint64_t unreported(const struct buffer_history *buffer)
{
	uint64_t excess = buffer->totalled - MIN(buffer->totalled, buffer->reported);
	uint64_t trifle = buffer->reported ? 2 + buffer->reported / 100 : 0;
	return excess > trifle ? excess : 0;
}

/* A buffer that is still full when the recording ends never gets its LOST record. */
static struct error *add_unreported_holes(struct losses *losses)
{
	struct buffer_history all = {0};
	VEC_EACH (buffer, &losses->buffers) {
		add_saturating(&all.reported, buffer->reported);
		add_saturating(&all.totalled, buffer->totalled);
	}
	if (!unreported(&all))
		return NULL;
	if (history_of(losses, 0)->totalled || history_of(losses, 0)->reported) {
		uint64_t start = hole_start(losses, 0);
		for (size_t i = 1; i < losses->buffers.count; i++)
			start = earlier_of_known(history_of(losses, i)->last_time,
			                         i > 1 ? start : 0);
		return add_hole(losses, 0, start ?: losses->earliest, NO_TIME, unreported(&all));
	}
	for (size_t i = 1; i < losses->buffers.count; i++) {
		uint64_t count = unreported(history_of(losses, i));
		if (count)
			TRY(add_hole(losses, i, hole_start(losses, i), NO_TIME, count));
	}
	return NULL;
}

/*
 * A file that stops within a round has later records for the CPUs that perf had already visited
 * than for the others. What those others did meanwhile is unknown.
 */
struct error *losses_cut_round(struct losses *losses)
{
	const struct int_map *traced = &losses->sorter->recording->targets.traced_cpus;
	if (!losses->last_buffer || !losses->earliest_run_end[0])
		return NULL;
	for (size_t i = losses->last_buffer; i <= MAX_CPUS; i++) {
		bool is_known = i < losses->buffers.count && history_of(losses, i)->last_time;
		if (!is_known && !int_map_get(traced, i - 1))
			continue;
		const struct buffer_history *buffer = history_of(losses, i);
		if (i != losses->last_buffer && is_known && buffer->last_round == losses->round)
			continue;
		uint64_t start = MAX(buffer->last_time, losses->latest_before_round[1]);
		if (start < losses->latest)
			TRY(add_hole(losses, i, start ?: losses->earliest, NO_TIME, 0));
	}
	return NULL;
}

struct error *losses_cut_file(struct losses *losses)
{
	for (size_t i = 0; i < losses->buffers.count; i++) {
		const struct buffer_history *buffer = history_of(losses, i);
		if (buffer->last_time && buffer->last_round == losses->round)
			TRY(add_hole(losses, i, buffer->last_time, NO_TIME, 0));
	}
	return NULL;
}

static struct error *add_unwritten_hole(struct losses *losses, size_t buffer)
{
	uint64_t since = history_of(losses, buffer)->last_time ?: losses->earliest;
	if (!losses->unwritten.since || since < losses->unwritten.since) {
		losses->unwritten.since = since;
		losses->unwritten.cpu = (int32_t)buffer - 1;
	}
	return add_hole(losses, buffer, since, NO_TIME, 0);
}

/* perf empties its buffers in the order of their CPUs, so those after the last one read lack a
 * turn. */
struct error *losses_cut_stream(struct losses *losses, bool is_directory)
{
	const struct int_map *traced = &losses->sorter->recording->targets.traced_cpus;
	size_t last = losses->last_buffer;
	if (!losses->earliest)
		return NULL;
	TRY(add_unwritten_hole(losses, last));
	for (size_t i = last + 1; last && !is_directory && i <= MAX_CPUS; i++) {
		const struct buffer_history *known =
			i < losses->buffers.count && history_of(losses, i)->last_time
				? history_of(losses, i)
				: NULL;
		if (known ? known->last_round != history_of(losses, last)->last_round
		          : int_map_get(traced, i - 1))
			TRY(add_unwritten_hole(losses, i));
	}
	return NULL;
}

/*
 * With --overwrite each buffer holds only its latest records, newest first, so a busy CPU's begin
 * late. The buffers have one size, and those that wrapped are full. If the line does not give
 * that size, the fullest is taken to have wrapped.
 */
static struct error *add_overwritten_holes(struct losses *losses)
{
	uint64_t fullest = record_line_buffer_size(losses->sorter->recording->info);
	VEC_EACH (buffer, &losses->buffers)
		fullest = MAX(fullest, buffer->bytes);
	for (size_t i = 0; i < losses->buffers.count; i++) {
		const struct buffer_history *buffer = history_of(losses, i);
		if (buffer->bytes < fullest - fullest / 8)
			continue;
		losses->sorter->recording->info->was_overwritten = true;
		if (buffer->last_time <= losses->earliest)
			continue;
		losses->overwritten_until = MAX(losses->overwritten_until, buffer->last_time);
		TRY(add_hole(losses, i, losses->earliest, buffer->last_time, 0));
	}
	return NULL;
}

struct error *losses_finish(struct losses *losses)
{
	return is_ring(losses) ? add_overwritten_holes(losses) : add_unreported_holes(losses);
}
