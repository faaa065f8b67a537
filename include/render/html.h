/* A report as one HTML file, which holds its data and the script that shows it. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "model/capture_info.h"
#include "model/diagnosis.h"
#include "model/lock_report.h"
#include "model/page.h"
#include "model/request_report.h"

/* The diagnoses or requests that a page lists, and the victims or causes of each. */
enum { HTML_MAX_TOPICS = 50, HTML_MAX_VICTIMS = 8 };

/*
 * Appends the data of the capture that the page explores, which outlasts its trace in this form.
 * `locks` is NULL if the capture cannot show them.
 */
void html_append_capture(struct buffer *data, const struct capture_info *info,
                         const struct page *page, const struct lock_report *locks);

struct html_report {
	struct slice capture_data;
	const struct request_report *requests; /* or NULL, for the diagnoses */
	const struct diagnosis_report *diagnoses;
	uint32_t explored; /* among its captures */
	const struct findings *findings;

	/* For the commands that the page suggests. Each is quoted for a shell, and may be "". */
	const char *thread_options, *stack_options, *input_arguments;
	bool limits_time;
};

void html_write(FILE *out, const struct html_report *report);

struct changes;
struct profile;
struct work_diff;

/* `profile` is the differential of the work, and `frames` says how its frames changed. */
void html_write_diff(FILE *out, const struct work_diff *diff, const struct profile *profile,
                     const struct changes *frames);
