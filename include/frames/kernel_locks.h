/* Which of the kernel's sleeping locks a stack is taking. */
#pragma once

#include "model/lock_report.h"
#include "model/stack.h"

struct kernel_lock {
	enum lock_kind kind; /* LOCK_UNKNOWN if the stack takes none */
	bool is_contended;   /* it is in the slow path, spinning or asleep */
	bool is_per_process;
	const char *name;   /* "mmap_lock", "inode lock"; NULL if the caller is not in the table */
	const char *caller; /* the function that takes it; may be NULL */
};

struct kernel_lock read_kernel_lock(struct frames kernel);
