/* The page's data is JSON within script elements. page/capture.js and page/topics.js type it. */
#pragma once

#include "render/html.h"
#include "render/json.h"

/* Frees `value`. No "<" is left in it, so that no text can end its element. */
void append_json(struct buffer *data, struct json_object *value);

/* These add members to the capture's object. */
void append_tracks(struct buffer *data, const struct page *page);
void set_locks(struct json_object *capture, const struct lock_report *locks);
void set_histograms(struct json_object *capture, const struct page *page);

/* These add the verdict, the topics and the overviews to the report's object. */
void set_diagnoses(struct json_object *data, const struct html_report *report);
void set_requests(struct json_object *data, const struct request_report *report);

/* Writes the page that page/diff.js builds from `report`, and frees that. */
void write_diff_document(FILE *out, struct json_object *report);

static inline void json_set_flag(struct json_object *object, const char *key, bool flag)
{
	json_set(object, key, json_object_new_boolean(flag));
}

/* From the page's start, and within the page. */
static inline uint64_t page_time(const struct page *page, uint64_t time)
{
	return MIN(MAX(time, page->start), page->end) - page->start;
}
