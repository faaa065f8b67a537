/* What --format html adds to a command that reports on captures. */
#pragma once

#include "analyses/page.h"
#include "analysis.h"
#include "render/html.h"

/* --html-size. It fills a double. */
extern const struct option_spec html_options[];
#define DEFAULT_HTML_MEGABYTES 10

/* Zero it and set the first two members. */
struct html_job {
	const struct invocation *invocation;
	double megabytes;

	/* Private. */
	struct page page; /* of the current capture */
	struct page_observer observer;
	uint32_t explored;
	bool limits_time;
	struct buffer capture_data;
};

void html_job_deinit(struct html_job *job);

/* Call it before each capture's first event. */
void html_job_begin(struct html_job *job, struct trace *trace);

/* Makes the current capture the one that the page explores, if it is the worst so far. */
void html_job_add_diagnoses(struct html_job *job, struct graph *graph,
                            const struct diagnosis_report *report);

/* Explores the current capture. */
void html_job_add_requests(struct html_job *job, struct graph *graph,
                           const struct request_report *report);

/* `report` has the diagnoses or the requests, and the findings. */
void html_job_write(const struct html_job *job, struct html_report report);
