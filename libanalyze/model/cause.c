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
		[CAUSE_DEPENDENCY] = "dependency",
		[CAUSE_RUNNING] = "running",
		[CAUSE_SLEEP] = "sleep",
		[CAUSE_OTHER] = "other",
		[CAUSE_UNKNOWN] = "unknown",
	};
	return names[kind];
}
