/* Attempts to connect, from the changes of a socket's state. */
#include "keys.h"
#include "payload.h"

enum { SOCKET, OLD_STATE, NEW_STATE, PORT, ADDRESS, ADDRESS_BYTES = 4 };
enum { STATE_SYN_SENT = 2, STATE_CLOSE = 7 };

static bool find_state(struct slice text, const char *key, uint64_t *state)
{
	struct slice value;
	if (!find_value(text, key, &value))
		return false;
	value = take_word(&value);
	*state = slice_is(value, "TCP_SYN_SENT") ? STATE_SYN_SENT
	         : slice_is(value, "TCP_CLOSE")  ? STATE_CLOSE
	                                         : 0;
	return true;
}

/* "... dport=80 saddr=10.0.0.1 daddr=10.0.0.2 ... oldstate=TCP_CLOSE newstate=TCP_SYN_SENT" */
static bool parse_socket_state(struct slice text, struct field_values *values)
{
	struct slice address;
	values->numbers[SOCKET] = 0;
	if (!find_value(text, "daddr", &address))
		return false;
	for (int i = 0; i < ADDRESS_BYTES; i++)
		if ((i && !take_prefix(&address, ".")) ||
		    !take_number(&address, &values->numbers[ADDRESS + i]))
			return false;
	return find_number(text, "dport", &values->numbers[PORT]) &&
	       find_state(text, "oldstate", &values->numbers[OLD_STATE]) &&
	       find_state(text, "newstate", &values->numbers[NEW_STATE]);
}

static void interpret_socket_state(struct kernel_traits *kernel, const struct field_values *values,
                                   struct event *event)
{
	const uint64_t *numbers = values->numbers;
	bool has_failed = numbers[OLD_STATE] == STATE_SYN_SENT && numbers[NEW_STATE] == STATE_CLOSE;
	if (!has_failed && numbers[NEW_STATE] != STATE_SYN_SENT) {
		event->kind = EVENT_TRACEPOINT;
		return;
	}
	event->connect = (struct connect_event){numbers[SOCKET], .port = numbers[PORT], has_failed};
	for (int i = 0; i < ADDRESS_BYTES; i++)
		event->connect.address =
			event->connect.address << 8 | (uint8_t)numbers[ADDRESS + i];
}

const struct payload_type socket_state_payload = {
	.numbers = {"skaddr", "oldstate", "newstate", "dport", "daddr[0]", "daddr[1]", "daddr[2]",
                    "daddr[3]"},
	.parse = parse_socket_state,
	.interpret = interpret_socket_state,
};
