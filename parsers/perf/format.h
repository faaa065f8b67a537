/*
 * The numbers of the perf.data format that <linux/perf_event.h> lacks: those of the perf tool, and
 * those of kernels newer than the oldest headers that we build with.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

enum {
	RECORD_HEADER_SIZE = 8,
	MAX_RECORD_SIZE = UINT16_MAX,
	PIPE_HEADER_SIZE = 16,
	OLD_FILE_HEADER_SIZE = 72, /* without the feature bitmap */
	FILE_HEADER_SIZE = 104,
};

/* Our own limits, far above what perf writes. */
enum {
	MAX_EVENTS = 8192,
	MAX_EVENT_IDS = 4 << 20,
	MAX_TRACING_DATA = 64 << 20,
	MAX_FORMAT_LENGTH = 16 << 10, /* of a tracepoint's fields, and of its print format */
	MAX_PENDING_RUNS = 4 << 20,
	MAX_COMMAND_WORDS = 1 << 16,
};

enum record_type {
	RECORD_CGROUP = 19,
	RECORD_DEFERRED_CALLCHAIN = 22,
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_ID_INDEX = 69,
	RECORD_AUXTRACE = 71,
	RECORD_THREAD_MAP = 73,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
	LAST_PLAUSIBLE_RECORD = UINT16_MAX, /* simpleperf numbers its own from 32768 */
};

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_KERNEL_RELEASE = 4,
	FEATURE_PERF_VERSION = 5,
	FEATURE_ARCH = 6,
	FEATURE_CPU_COUNTS = 7,
	FEATURE_COMMAND_LINE = 11,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_STAT = 19,
	FEATURE_DIRECTORY = 24,
	FEATURE_CLOCK_DATA = 29,
	FEATURE_COUNT = 256,
};

/* Positions among the bit-fields of perf_event_attr. */
enum attr_flag {
	ATTR_INHERIT = 1 << 1,
	ATTR_FREQUENCY = 1 << 10,
	ATTR_ENABLE_ON_EXEC = 1 << 12,
	ATTR_SAMPLE_ID_ALL = 1 << 18,
	ATTR_USE_CLOCK_ID = 1 << 25,
	ATTR_CONTEXT_SWITCH = 1 << 26,
	ATTR_WRITE_BACKWARD = 1 << 27,
};

enum {
	MISC_SYNTHESIZED_FORK = 1 << 13,
	MISC_MAPPING_HAS_BUILD_ID = 1 << 14,
	MISC_BUILD_ID_HAS_LENGTH = 1 << 15,
	MISC_DROPPED_BY_BPF = 1 << 15,
	SAMPLE_AUX = 1 << 20,
	SAMPLE_CGROUP = 1 << 21,
	SAMPLE_PAGE_SIZES = 3 << 22,
	READ_FORMAT_LOST = 1 << 4,
	BRANCH_HAS_INDEX = 1 << 17,
	BRANCH_HAS_COUNTERS = 1 << 19,
	EVENT_UPDATE_NAME = 2,
};

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* `perf record --off-cpu` stamps its totals with times that count up from here. */
#define FIRST_FAKE_TIME UINT64_C(0xffffffff00000000)
