/* Reads what a file says about its recording: header sections, and the tool's own records. */
#pragma once

#include "recording.h"

/* Reads a feature section. Unknown ones are ignored. */
struct error *recording_read_feature(struct recording *recording, uint64_t feature,
                                     struct cursor section);

/* Reads one of the tool's records, if it describes the recording. */
struct error *recording_read_record(struct recording *recording, uint32_t type, uint16_t misc,
                                    struct cursor body);
