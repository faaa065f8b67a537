/* What the names in a kernel stack say: why a thread waits, and where a wakeup came from. */
#pragma once

#include "model/interval.h"

enum wait_reason {
	REASON_NONE,
	REASON_FUTEX,
	REASON_SLEEP,
	REASON_DISK,
	REASON_NET,
	REASON_PIPE,
	REASON_POLL,
	REASON_CHILD,
	REASON_FAULT,
	REASON_KERNEL_LOCK,
	REASON_IDLE,
	REASON_STOPPED,
	REASON_COUNT,
};

/* "futex", "kernel-lock", ...; "none" for REASON_NONE. */
const char *reason_name(enum wait_reason reason);

/* REASON_NONE for a thread that left its CPU still runnable. */
enum wait_reason wait_reason(struct frames kernel, enum task_state task_state);

enum wake_origin wake_origin(struct frames kernel);

/* The frames from the innermost interrupt's entry inwards; all of them if no entry shows. */
struct frames interrupt_frames(struct frames kernel);
