/*
 * What a capture says about itself. The parser fills in all it can before the first event, and the
 * rest as it reads: text and pipes may reveal a source late. Strings are NULL when not recorded.
 */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "model/embedded_symbols.h"
#include "model/event.h"

enum architecture { ARCH_OTHER, ARCH_X86_64, ARCH_I386, ARCH_ARM64, ARCH_ARM };

/* The name of a process that a recorder traces beside the chosen ones, only to mark the end. */
#define MARKER_COMM "offcpu-marker"
#define OWN_RECORDER_COMM "trace-record"

enum capture_scope {
	SCOPE_SYSTEM,    /* every task on every CPU */
	SCOPE_SOME_CPUS, /* every task, but only on some CPUs */
	SCOPE_TASKS,     /* chosen processes or cgroups, wherever they ran */
};

/* For cmd/, which words advice in each tool's terms. The library asks what a capture can show. */
enum capture_format {
	CAPTURE_PERF_DATA,
	CAPTURE_PERF_SCRIPT,
	CAPTURE_SIMPLEPERF,
	CAPTURE_TRACEFS,
	CAPTURE_TRACE_CMD,
};

/* One of the events that were recorded. */
struct event_source {
	const char *name;     /* never NULL: "sched:sched_switch", "cpu-clock/freq=499/" */
	enum event_kind kind; /* of its samples; some may come as EVENT_TRACEPOINT instead */
	uint64_t samples;     /* read so far */
	uint64_t frequency;   /* Hz if it was sampled by frequency, else 0 */
	bool is_subsampled;   /* a tracepoint or switch counter of which only some hits were kept */
	bool is_dummy;        /* it only carries records */
	bool has_stacks;      /* recorded with callchains */
	bool has_registers;   /* recorded with user registers */
	bool has_cgroups;     /* its samples say which cgroup their task was in */
	uint32_t dump_size;   /* the bytes of user stack asked for per sample */
};

struct file_build_id {
	const char *path;
	struct build_id id;
	bool is_kernel;
};

/* A frame that the capture has already named. */
struct named_frame {
	uint64_t address;
	const char *symbol; /* as printed, less its +0x offset; NULL if unknown */
	const char *module; /* as printed, less its parentheses; NULL if unknown */
	bool is_inlined;
};

/* One moment on two clocks. */
struct clock_reference {
	uint64_t wall_time;    /* ns since 1970; 0 if the capture has no reference */
	uint64_t capture_time; /* on the clock of its events */
};

struct capture_info {
	const char *name;      /* of the file, for messages; never NULL */
	const char *container; /* for people: "perf.data, pipe mode, compressed"; never NULL */
	const char *recorder;  /* the program that made it, as its thread is called; never NULL */
	enum capture_format format;
	uint64_t written_at; /* its file was complete by then, in ns since 1970; 0 for a pipe */
	const char *hostname, *kernel_release, *perf_version, *arch;
	enum architecture architecture;
	uint32_t cpu_count; /* of the machine; 0 if unknown */
	VEC(const char *) command_line;
	VEC(struct event_source) sources;
	VEC(struct file_build_id) build_ids;
	VEC(struct named_frame) named_frames;
	VEC(const char *) cgroups; /* paths, as far as read; see capture_cgroup() */
	struct clock_reference clock_reference;
	struct embedded_symbols embedded;

	enum capture_scope scope;
	bool leaves_out_children; /* new threads were not traced, as with -t or --per-thread */
	bool has_switch_records;  /* --switch-events */
	bool has_monotonic_clock;
	bool has_snapshot;       /* so trace-record made it */
	bool starts_delayed;     /* the events were turned on some time after the records */
	const char *listed_tids; /* the only threads traced, with commas between; else NULL */

	bool has_named_frames;   /* stacks index `named_frames`; no addresses, mappings or files */
	bool finds_sources_late; /* a source is known only from its first sample, a dummy never */
	bool may_omit_exits;     /* a thread can end without an EVENT_EXIT */
	bool may_omit_fields;    /* times and pids were saved only if the user asked for them */
	bool has_exact_callers; /* a caller's address is that of its call, not the return address */
	bool lacks_contexts;    /* flags could have told interrupts from tasks, and are missing */

	uint64_t lost_records; /* read so far, each counted once */
	uint64_t throttles;    /* times that the kernel paused a sampling event */
	uint64_t late_events;  /* came too late to be put in order, so their times were raised */
	bool was_overwritten;  /* it is the end of a longer recording */
	bool is_cut_short;     /* the input ends in damage; its parser adds the finding */

	struct arena strings;
};

void capture_info_deinit(struct capture_info *info);

/* The path of an event's `cgroup`: "[cgroup ID]" if the capture gives none, NULL for NO_CGROUP. */
static inline const char *capture_cgroup(const struct capture_info *info, uint32_t cgroup)
{
	return cgroup == NO_CGROUP ? NULL : info->cgroups.items[cgroup - 1];
}

/* The first source of a kind, or NULL. */
const struct event_source *capture_source(const struct capture_info *info, enum event_kind kind);

/* Whether a source of one of these kinds, given as EVENT_BITs, was recorded with stacks. */
bool capture_has_stacks(const struct capture_info *info, uint32_t kinds);
#define ANY_KIND UINT32_MAX

/* The most bytes of user stack that a sample was to keep; 0 without dumps. */
uint32_t capture_dump_size(const struct capture_info *info);

#define KERNEL_RELEASE(major, minor, patch) ((major)*100000000ULL + (minor)*10000ULL + (patch))

/* As KERNEL_RELEASE gives it. One that is NULL or unreadable counts as newer than any: UINT64_MAX.
 */
uint64_t kernel_release_number(const char *kernel_release);

/* From the name that uname gives, which may be NULL. */
enum architecture architecture_of(const char *arch);

/* Whether a system call's number is futex's. */
bool architecture_calls_futex(enum architecture architecture, uint64_t call);

/* System call numbers depend on the architecture, which text may show only in its stacks. */
void capture_note_kernel_function(struct capture_info *info, struct slice symbol);
