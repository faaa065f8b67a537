/* Timers, interrupts and block requests. */
#include "keys.h"
#include "payload.h"

enum { CALLBACK, EXPIRY, SOFT_EXPIRY };
enum { EXPIRED_TIMER = CALLBACK + 1 };
enum { DEVICE, SECTOR, SECTOR_COUNT };

/* "function=NAME", to which the plugin adds "/0x0"; or an address, if it had no symbol. */
static bool parse_callback(struct slice text, struct field_values *values)
{
	struct slice value;
	if (!find_value(text, "function", &value))
		return false;
	struct slice word = take_word(&value);
	bool is_address =
		slice_starts_with(word, "0x") && take_number(&word, &values->numbers[CALLBACK]);
	if (!is_address)
		values->numbers[CALLBACK] = 0;
	word = slice_split(&word, '/');
	values->strings[0] = is_address ? slice_of("") : slice_split(&word, '+');
	return true;
}

static bool parse_timer_start(struct slice text, struct field_values *values)
{
	if (!parse_callback(text, values) ||
	    !find_number(text, "expires", &values->numbers[EXPIRY]))
		return false;
	if (!find_number(text, "softexpires", &values->numbers[SOFT_EXPIRY]))
		values->numbers[SOFT_EXPIRY] = values->numbers[EXPIRY];
	return true;
}

/*
 * A task also starts timers that will not wake it, such as perf's own. Where callbacks have no
 * names, slack tells: only a sleep's timer has any. The exact timers of real-time tasks have none,
 * but they have the same callback.
 */
static bool ends_a_sleep(struct kernel_traits *kernel, const struct field_values *values,
                         enum event_context context)
{
	if (values->strings[0].length)
		return slice_starts_with(values->strings[0], "hrtimer_wakeup");
	if (context != CONTEXT_TASK)
		return false;
	if (values->numbers[SOFT_EXPIRY] < values->numbers[EXPIRY])
		kernel->sleep_callback = values->numbers[CALLBACK];
	return values->numbers[CALLBACK] == kernel->sleep_callback;
}

static void interpret_timer_start(struct kernel_traits *kernel, const struct field_values *values,
                                  struct event *event)
{
	event->timer_expiry =
		(struct timer_range){values->numbers[SOFT_EXPIRY], values->numbers[EXPIRY]};
	if (!ends_a_sleep(kernel, values, event->context) || !kernel->info->has_monotonic_clock ||
	    event->timer_expiry.latest >= EARLIEST_WALL_TIME)
		event->kind = EVENT_TRACEPOINT;
}

const struct payload_type timer_start_payload = {
	.numbers = {"function", "expires", "softexpires"},
	.parse = parse_timer_start,
	.interpret = interpret_timer_start,
};

static bool parse_timer_expire(struct slice text, struct field_values *values)
{
	struct slice timer;
	if (!find_value(text, "hrtimer", &timer) ||
	    !parse_hex(take_word(&timer), &values->numbers[EXPIRED_TIMER]))
		values->numbers[EXPIRED_TIMER] = 0;
	return parse_callback(text, values);
}

static void interpret_timer_expire(struct kernel_traits *kernel, const struct field_values *values,
                                   struct event *event)
{
	event->timer_callback.address = values->numbers[CALLBACK];
	event->timer_callback.timer = values->numbers[EXPIRED_TIMER];
	event->timer_callback.name = values->strings[0];
}

const struct payload_type timer_expire_payload = {
	.numbers = {"function", "hrtimer"},
	.parse = parse_timer_expire,
	.interpret = interpret_timer_expire,
};

static void interpret_interrupt(struct kernel_traits *kernel, const struct field_values *values,
                                struct event *event)
{
	event->interrupt.number = values->numbers[0];
	event->interrupt.name = values->strings[0];
}

/* "vec=3 [action=NET_RX]" */
static bool parse_softirq(struct slice text, struct field_values *values)
{
	values->strings[0] = slice_of("");
	return take_prefix(&text, "vec=") && take_number(&text, &values->numbers[0]);
}

const struct payload_type softirq_payload = {
	.numbers = {"vec"},
	.parse = parse_softirq,
	.interpret = interpret_interrupt,
};

/* "irq=29 name=PCIe PME" */
static bool parse_irq_enter(struct slice text, struct field_values *values)
{
	if (!take_prefix(&text, "irq=") || !take_signed(&text, &values->numbers[0]) ||
	    !take_prefix(&text, " name="))
		return false;
	struct slice rest = text;
	while (rest.length && !starts_with_column(rest))
		take_word(&rest);
	values->strings[0] = slice_trim(slice_between(text.data, rest.data));
	return true;
}

const struct payload_type irq_enter_payload = {
	.numbers = {"irq"},
	.strings = {"name"},
	.parse = parse_irq_enter,
	.interpret = interpret_interrupt,
};

/* "irq=29 ret=handled" */
static bool parse_irq_exit(struct slice text, struct field_values *values)
{
	values->strings[0] = slice_of("");
	return take_prefix(&text, "irq=") && take_signed(&text, &values->numbers[0]);
}

const struct payload_type irq_exit_payload = {
	.numbers = {"irq"},
	.parse = parse_irq_exit,
	.interpret = interpret_interrupt,
};

/* "8,0 RS 4096 () 128 + 8", without the bytes in a completion. */
static bool parse_block(struct slice text, struct field_values *values)
{
	uint64_t major, minor;
	if (!take_number(&text, &major) || !take_prefix(&text, ",") || !take_number(&text, &minor))
		return false;
	values->numbers[DEVICE] = major << DEVICE_MINOR_BITS | minor;
	values->strings[0] = take_word(&text);
	return take_through(&text, ") ") && take_number(&text, &values->numbers[SECTOR]) &&
	       take_prefix(&text, " + ") && take_number(&text, &values->numbers[SECTOR_COUNT]);
}

static void interpret_block(struct kernel_traits *kernel, const struct field_values *values,
                            struct event *event)
{
	event->block.device = values->numbers[DEVICE];
	event->block.sector = values->numbers[SECTOR];
	event->block.sector_count = values->numbers[SECTOR_COUNT];
	event->block.rwbs = values->strings[0];
}

const struct payload_type block_payload = {
	.numbers = {"dev", "sector", "nr_sector"},
	.strings = {"rwbs"},
	.parse = parse_block,
	.interpret = interpret_block,
};
