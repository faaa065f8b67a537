#include "model/snapshot_fields.h"

#include <stddef.h>

/* A member's name is its key in stored files, so none may be renamed. */
#define TYPE_OF(member)                                                                            \
	_Generic((member), const char *: FIELD_TEXT, uint64_t: FIELD_NUMBER, int32_t: FIELD_ID, bool: FIELD_FLAG)
#define FIELD(member)                                                                              \
	{                                                                                          \
#member, TYPE_OF(((OWNER *)0)->member), offsetof(OWNER, member), NULL, 0           \
	}
#define LIST(member, fields)                                                                       \
	{                                                                                          \
#member, FIELD_LIST, offsetof(OWNER, member), fields,                              \
			sizeof *((OWNER *)0)->member.items                                         \
	}

#define OWNER struct snapshot_thread
static const struct field thread_fields[] = {FIELD(tid),   FIELD(name),     FIELD(state),
                                             FIELD(call),  FIELD(subject),  FIELD(operation),
                                             FIELD(value), FIELD(is_timed), FIELD(owner),
                                             FIELD(sp),    FIELD(stack),    FIELD(is_java_checked),
                                             {0}};
#undef OWNER

#define OWNER struct snapshot_stack
static const struct field stack_fields[] = {FIELD(kernel), FIELD(pc), FIELD(words), {0}};
#undef OWNER

#define OWNER struct snapshot_file
static const struct field file_fields[] = {FIELD(descriptor),
                                           FIELD(kind),
                                           FIELD(inode),
                                           FIELD(device),
                                           FIELD(path),
                                           FIELD(reads),
                                           FIELD(writes),
                                           FIELD(holds_lock),
                                           FIELD(blocker),
                                           FIELD(listens),
                                           FIELD(was_accepted),
                                           FIELD(has_unread),
                                           FIELD(remote),
                                           FIELD(peer),
                                           FIELD(peer_has_unread),
                                           FIELD(is_connecting),
                                           {0}};
#undef OWNER

#define OWNER struct snapshot_mapping
static const struct field mapping_fields[] = {
	FIELD(start), FIELD(end), FIELD(offset), FIELD(inode), FIELD(device), FIELD(path), {0}};
#undef OWNER

#define OWNER struct snapshot_process
static const struct field process_fields[] = {FIELD(pid),
                                              FIELD(parent),
                                              FIELD(seen_from),
                                              FIELD(seen_until),
                                              FIELD(name),
                                              FIELD(label),
                                              FIELD(command_line),
                                              FIELD(cgroup),
                                              FIELD(is_recorded),
                                              FIELD(is_frozen),
                                              FIELD(is_gone),
                                              LIST(threads, thread_fields),
                                              LIST(stacks, stack_fields),
                                              LIST(files, file_fields),
                                              LIST(mappings, mapping_fields),
                                              {0}};
#undef OWNER

#define OWNER struct snapshot_cgroup
static const struct field cgroup_fields[] = {FIELD(path),
                                             FIELD(quota_ns),
                                             FIELD(period_ns),
                                             FIELD(memory_max),
                                             FIELD(memory_high),
                                             FIELD(io_max),
                                             FIELD(throttled_periods),
                                             FIELD(throttled_ns),
                                             FIELD(refaults),
                                             {0}};
#undef OWNER

#define OWNER struct snapshot_device
static const struct field device_fields[] = {FIELD(device), FIELD(name), {0}};
#undef OWNER

#define OWNER struct snapshot
const struct field snapshot_fields[] = {FIELD(capture),
                                        FIELD(launched),
                                        FIELD(start),
                                        FIELD(end),
                                        FIELD(busy_ns),
                                        FIELD(steal_ns),
                                        LIST(processes, process_fields),
                                        LIST(cgroups, cgroup_fields),
                                        LIST(devices, device_fields),
                                        {0}};
#undef OWNER
