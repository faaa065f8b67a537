## Threads

Ids are those of the recorder's pid namespace. Selection never hides a waker or a lock holder from
the analysis.

*-p*, *--pid* _PID_,...
	Only threads of these processes.

*-t*, *--tid* _TID_,...
	Only these threads. With *-p*, threads that match either.

*--comm* _REGEX_
	Only threads whose last name matches this extended regular expression. If it is given again,
	either may match.

*--cgroup* _REGEX_
	Likewise for the path of the thread's last cgroup. This needs *perf record --all-cgroups*.

*-u*, *--user-threads-only*
	Only user threads.

*-k*, *--kernel-threads-only*
	Only kernel threads.
