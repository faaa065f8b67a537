/*
 * The first pass over the records, in file order. It hands the kernel's records to the sorter as
 * sorted runs, and acts on the tool's own at once.
 */
#pragma once

#include "decompressor.h"
#include "known_layouts.h"
#include "losses.h"
#include "parsers/input.h"

struct data_file {
	struct input *input;
	uint64_t end; /* of its records, or UINT64_MAX if they run to the end of the input */
};

struct scanner {
	struct recording *recording;
	struct sorter *sorter;
	struct probes *probes; /* receives the records, unless NULL */
	struct losses losses;
	struct decompressor decompressor;

	VEC(struct data_file) files; /* several for a --threads directory */
	uint32_t file_index;         /* of the one being read */
	size_t compressed_size; /* of the record being decompressed, which is not yet consumed */
	uint64_t bytes_to_skip;
	uint64_t last_time;

	uint64_t bytes_scanned; /* of the files, as stored */
	bool has_samples;       /* or switch records */
	bool is_unfinished;     /* perf was killed, so the last round may be incomplete */
	bool is_done;
	uint64_t bad_records;     /* that were skipped */
	bool is_after_bad_record; /* with no good one since, so one hole serves */
	struct error *first_bad_record;
	struct error *damage; /* the first that ended a file early, with its place; or NULL */
};

void scanner_init(struct scanner *scanner, struct recording *recording, struct sorter *sorter);
void scanner_deinit(struct scanner *scanner);

/* Takes over an input that stands at its first record. */
void scanner_add_file(struct scanner *scanner, struct input *input, uint64_t end);

/* Reads a little further. Damage ends a file, and is no error. */
struct error *scanner_step(struct scanner *scanner);

/* Counts a record that cannot be read, though those after it can. */
void scanner_note_bad_record(struct scanner *scanner, struct place place, const char *cause);
