*--causes*
	After a runnable state, add *[throttled:*_CGROUP_*]* (*[throttled]* without a path),
	*[behind:*_NAME_*]* or *[cause unknown]*. Totals do not change.

*--no-idle*
	Leave out the waits that *trace-report*(1) judges idle, and say how much that was. This keeps
	every interval in memory.
