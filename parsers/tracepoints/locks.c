/* Contention for the kernel's locks, and requests for locks on files. */
#include "keys.h"
#include "payload.h"

enum { LOCK_ADDRESS, LOCK_FLAGS };
enum { INODE, DEVICE, TYPE, FLAGS, PID, OWNER, START, END, RESULT };

static bool parse_lock_end(struct slice text, struct field_values *values)
{
	return parse_hex(take_word(&text), &values->numbers[LOCK_ADDRESS]);
}

static void interpret_lock_end(struct kernel_traits *kernel, const struct field_values *values,
                               struct event *event)
{
	event->lock.address = values->numbers[LOCK_ADDRESS];
	event->lock.flags = 0;
}

const struct payload_type lock_end_payload = {
	.numbers = {"lock_addr"},
	.parse = parse_lock_end,
	.interpret = interpret_lock_end,
};

/* "0xffff8880 (flags=SPIN|MUTEX)" */
static bool parse_lock_begin(struct slice text, struct field_values *values)
{
	static const struct named_bits flags[] = {
		{"SPIN", 1},    {"READ", 2},   {"WRITE", 4}, {"RT", 8},
		{"PERCPU", 16}, {"MUTEX", 32}, {NULL, 0},
	};
	return parse_lock_end(take_word(&text), values) && take_prefix(&text, " (flags=") &&
	       parse_flags(slice_split(&text, ')'), flags, &values->numbers[LOCK_FLAGS]);
}

static void interpret_lock_begin(struct kernel_traits *kernel, const struct field_values *values,
                                 struct event *event)
{
	event->lock.address = values->numbers[LOCK_ADDRESS];
	event->lock.flags = values->numbers[LOCK_FLAGS];
}

const struct payload_type lock_begin_payload = {
	.numbers = {"lock_addr", "flags"},
	.parse = parse_lock_begin,
	.interpret = interpret_lock_begin,
};

static const struct named_bits file_lock_names[] = {
	{"FL_POSIX", FILE_LOCK_POSIX},
	{"FL_FLOCK", FILE_LOCK_FLOCK},
	{"FL_DELEG", 4},
	{"FL_ACCESS", FILE_LOCK_ONLY_TESTS},
	{"FL_EXISTS", 16},
	{"FL_LEASE", 32},
	{"FL_CLOSE", FILE_LOCK_ON_CLOSE},
	{"FL_SLEEP", FILE_LOCK_MAY_SLEEP},
	{"FL_DOWNGRADE_PENDING", 256},
	{"FL_UNLOCK_PENDING", 512},
	{"FL_OFDLCK", FILE_LOCK_OPEN_FILE},
	{"FL_LAYOUT", 2048},
	{"FL_RECLAIM", 4096},
	{"F_RDLCK", FILE_LOCK_READ},
	{"F_WRLCK", FILE_LOCK_WRITE},
	{"F_UNLCK", FILE_LOCK_UNLOCK},
	{NULL, 0},
};

static bool find_file_lock_bits(struct slice text, const char *key, uint64_t *bits)
{
	struct slice value;
	return find_value(text, key, &value) &&
	       parse_flags(slice_split(&value, ' '), file_lock_names, bits);
}

/* "fl=0xff.. dev=0x8:0x1 ino=0xfeb ... fl_owner=0xff.. fl_pid=7 fl_flags=FL_POSIX ... ret=0" */
static bool parse_file_lock(struct slice text, struct field_values *values)
{
	uint64_t *numbers = values->numbers, major, minor;
	struct slice device, owner;
	if (!find_value(text, "dev", &device) || !take_number(&device, &major) ||
	    !take_prefix(&device, ":") || !take_number(&device, &minor) ||
	    !find_value(text, "fl_owner", &owner))
		return false;
	numbers[DEVICE] = major << DEVICE_MINOR_BITS | minor;
	if (!parse_hex(take_word(&owner), &numbers[OWNER]))
		numbers[OWNER] = 0; /* "(nil)" */
	return find_number(text, "ino", &numbers[INODE]) &&
	       find_number(text, "fl_pid", &numbers[PID]) &&
	       find_file_lock_bits(text, "fl_flags", &numbers[FLAGS]) &&
	       find_file_lock_bits(text, "fl_type", &numbers[TYPE]) &&
	       find_number(text, "fl_start", &numbers[START]) &&
	       find_number(text, "fl_end", &numbers[END]) &&
	       find_number(text, "ret", &numbers[RESULT]);
}

static void interpret_file_lock(struct kernel_traits *kernel, const struct field_values *values,
                                struct event *event)
{
	const uint64_t *numbers = values->numbers;
	if (numbers[TYPE] > FILE_LOCK_UNLOCK) {
		event->kind = EVENT_TRACEPOINT;
		return;
	}
	event->file_lock = (struct file_lock_event){
		.inode = numbers[INODE],
		.device = numbers[DEVICE],
		.type = numbers[TYPE],
		.flags = numbers[FLAGS],
		.global_pid = MAX((int32_t)numbers[PID], UNKNOWN_ID),
		.owner = numbers[OWNER],
		.start = (int64_t)numbers[START],
		.end = (int64_t)numbers[END],
		.result = (int32_t)numbers[RESULT],
	};
}

/* Linux 6.9 dropped some of the prefixes. */
const struct payload_type file_lock_payload = {
	.numbers = {"i_ino", "s_dev", "type|fl_type", "flags|fl_flags", "pid|fl_pid",
                    "owner|fl_owner", "fl_start", "fl_end", "ret"},
	.parse = parse_file_lock,
	.interpret = interpret_file_lock,
};
