/* The reports that name causes and culprits, and the sentences that they share. */
#pragma once

#include <json.h>
#include <stdio.h>

#include "base/buffer.h"
#include "model/diagnosis.h"
#include "model/request_report.h"

/* `limit` is the number of diagnoses that the text shows. */
void diagnosis_report_write_text(FILE *out, const struct diagnosis_report *report, uint64_t limit);
void diagnosis_report_write_json(FILE *out, const struct diagnosis_report *report);

void request_report_write_text(FILE *out, const struct request_report *report);
void request_report_write_json(FILE *out, const struct request_report *report);

/* Where a capture's time went, without the parts that are zero. */
struct time_parts {
	struct time_part {
		uint64_t ns;
		const char *words;
	} parts[5];
	size_t count;
};

struct time_parts time_parts_of(const struct examined_capture *capture);

/* All of these append printable text, without a line break. */

/* One sentence on the whole report. */
void append_verdict(struct buffer *line, const struct diagnosis_report *report);

/* One sentence: who was delayed, by how much, and by whom. */
void append_summary(struct buffer *line, const struct diagnosis *diagnosis);

/* "waiting for table_lock, held by compactor (tid 7), on CPU in compact_table" */
void append_cause(struct buffer *line, const struct cause *cause);

/* How it is known, and what usually cures it. */
void append_evidence(struct buffer *line, const struct diagnosis *diagnosis);
const char *cause_cure(const struct cause *cause);

/* What the capture could not check; nothing if it checked all. */
void append_unchecked(struct buffer *line, const struct examined_capture *capture);

/* "worker-*, 4 threads, in parse" */
void append_time_use(struct buffer *line, const struct time_use *use);

/* Null if nobody and no cgroup is to blame. */
struct json_object *culprit_json(const struct cause *cause);
struct json_object *origin_json(const struct cause *cause);

void forecast_write_text(FILE *out, const struct forecast *forecast,
                         const struct findings *findings);
void forecast_write_json(FILE *out, const struct forecast *forecast,
                         const struct findings *findings);

/* What removing a diagnosis would gain; nothing, or null, if that is not known. */
void append_gain(struct buffer *line, const struct prediction *gain);
struct json_object *gain_json(const struct prediction *gain);
/* One more sentence for the verdict, if the first diagnosis is not the one most worth fixing. */
void append_better_cure(struct buffer *line, const struct diagnosis_report *report);

struct work_diff;
struct work_change;

/* `limit` is the number of changes that the text shows, or 0 for all. */
void work_diff_write_text(FILE *out, const struct work_diff *diff, uint64_t limit);
void work_diff_write_json(FILE *out, const struct work_diff *diff);

/* One sentence: how much slower or faster, and most of that where. */
void append_diff_verdict(struct buffer *line, const struct work_diff *diff);
/* What was compared with what, and per what. */
void append_diff_basis(struct buffer *line, const struct work_diff *diff);
/* Where the time went; how much before and after; and whether in more waits or in longer ones. */
void append_change_cause(struct buffer *line, const struct work_change *change);
void append_change_amounts(struct buffer *line, const struct work_change *change);
void append_change_waits(struct buffer *line, const struct work_change *change);
/* Whether it is large enough for people to read about. */
bool change_is_notable(const struct work_diff *diff, const struct work_change *change);
