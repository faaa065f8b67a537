#include "model/cause.h"

const char *cause_kind_name(enum cause_kind kind)
{
	static const char *const names[CAUSE_KIND_COUNT] = {
		[CAUSE_LOCK] = "lock",
		[CAUSE_PRIORITY_INVERSION] = "priority-inversion",
		[CAUSE_THROTTLED] = "throttled",
		[CAUSE_PINNED] = "pinned",
		[CAUSE_CPU_CONTENTION] = "cpu-contention",
		[CAUSE_DISK] = "disk",
		[CAUSE_MEMORY] = "memory",
		[CAUSE_INTERRUPTS] = "interrupts",
		[CAUSE_HANG] = "hang",
		[CAUSE_QUEUE] = "queue",
		[CAUSE_BACKPRESSURE] = "backpressure",
		[CAUSE_PAUSE] = "pause",
		[CAUSE_STRAGGLER] = "straggler",
		[CAUSE_TIMEOUT] = "timeout",
		[CAUSE_DEPENDENCY] = "dependency",
		[CAUSE_RUNNING] = "running",
		[CAUSE_SLEEP] = "sleep",
		[CAUSE_OTHER] = "other",
		[CAUSE_UNKNOWN] = "unknown",
	};
	return names[kind];
}

#define MEANING(id, name, sort, kind, awaited) {name, SORT_##sort, CAUSE_##kind, CAUSE_##awaited},
const struct rule_meaning wait_rules[WAIT_RULE_COUNT] = {WAIT_RULES(MEANING)};
