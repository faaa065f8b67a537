## Stacks

*-U*, *--user-stacks-only*
	User frames only.

*-K*, *--kernel-stacks-only*
	Kernel frames only.

*-d*, *--delimited*
	Put a frame named - between user and kernel frames.

*--root* comm|pid|tid|none|cgroup
	The first frame: the thread's name (the default), _NAME_-_PID_, _NAME_-_PID_/_TID_, nothing,
	or its cgroup's path, which the name then follows.
	An id that the capture does not give is a question mark.

*--inline*
	Show inlined functions, marked \_[i]. This needs debug information.

*--lines*
	Add the source file and line to each frame. This needs debug information.

*--addrs*
	Add the address in the file, as *addr2line* takes it.
