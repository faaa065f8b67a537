#include "dat_text.h"

#include <inttypes.h>
#include <trace-cmd.h>

#include "base/vec.h"
#include "parsers/words.h"

/* libtracecmd exports these, but leaves them out of its header. */
const char *tracecmd_get_uname(struct tracecmd_input *handle) __attribute__((weak));
const char *tracecmd_get_trace_clock(struct tracecmd_input *handle) __attribute__((weak));

struct printer {
	FILE *out;
	struct trace_seq text;
};

/* A stack's own print format covers only its first frames. */
static void print_stack(struct printer *printer, struct tep_event *event,
                        const struct tep_record *record, bool is_user)
{
	const struct tep_format_field *callers = tep_find_field(event, "caller");
	int size = tep_get_long_size(event->tep);
	fputs(is_user ? "<user stack trace>\n" : "<stack trace>\n", printer->out);
	for (int at = callers ? callers->offset : record->size;
	     size > 0 && at >= 0 && at <= record->size - size; at += size) {
		unsigned long long address =
			tep_read_number(event->tep, (char *)record->data + at, size);
		if (!address || address == UINT64_MAX || address == UINT32_MAX)
			break;
		const char *name = is_user ? NULL : tep_find_function(event->tep, address);
		fprintf(printer->out, " => %s <%llx>\n", name ?: "", address);
	}
}

static void put_on_one_line(struct printer *printer)
{
	struct trace_seq *text = &printer->text;
	for (char *at = text->buffer; (at = memchr(at, '\n', text->buffer + text->len - at));)
		*at = ' ';
	fwrite(text->buffer, 1, text->len, printer->out);
	trace_seq_reset(text);
}

static int print_record(struct tracecmd_input *handle, struct tep_record *record, int cpu,
                        void *context)
{
	struct printer *printer = context;
	struct tep_handle *formats = tracecmd_get_tep(handle);
	if (record->missed_events)
		fprintf(printer->out, "CPU:%d [LOST %lld EVENTS]\n", record->cpu,
		        MAX(record->missed_events, 1));
	struct tep_event *event = tep_find_event_by_record(formats, record);
	if (!event) {
		/* The reader counts it as a line that it skipped. */
		fputs("an event without a format\n", printer->out);
		return 0;
	}

	int tid = tep_data_pid(formats, record);
	trace_seq_printf(&printer->text, "%16.16s-%d [%03d]-0x%x %llu.%09llu: ",
	                 tep_data_comm_from_pid(formats, tid), tid, record->cpu,
	                 tep_data_flags(formats, record), record->ts / NS_PER_S,
	                 record->ts % NS_PER_S);
	bool is_user_stack = !strcmp(event->name, "user_stack");
	if (is_user_stack || !strcmp(event->name, "kernel_stack")) {
		put_on_one_line(printer);
		print_stack(printer, event, record, is_user_stack);
	} else {
		tep_print_event(formats, &printer->text, record, "%s: %s", TEP_PRINT_NAME,
		                TEP_PRINT_INFO);
		put_on_one_line(printer);
		fputc('\n', printer->out);
	}
	return ferror(printer->out) ? -1 : 0;
}

static bool counts_time(struct tracecmd_input *handle)
{
	static const char *const counters[] = {"counter", "uptime", "x86-tsc", "ppc-tb"};
	const char *clock = tracecmd_get_trace_clock ? tracecmd_get_trace_clock(handle) : NULL;
	return !STARTS_WITH_ANY(slice_of(clock ?: ""), counters);
}

/* The header of the latency layout is the one that names the kernel. */
static void print_header(struct tracecmd_input *handle, FILE *out)
{
	fprintf(out, "cpus=%d\n", tep_get_cpus(tracecmd_get_tep(handle)));
	struct slice uname =
		slice_of((tracecmd_get_uname ? tracecmd_get_uname(handle) : NULL) ?: "");
	uname = slice_split(&uname, '\n');
	take_word(&uname); /* Linux */
	take_word(&uname); /* the host */
	struct slice release = take_word(&uname);
	if (release.length)
		fprintf(out, "# nop latency trace v1.1.5 on %.*s\n", SLICE_ARGS(release));
}

enum dat_outcome dat_print(int fd, FILE *out)
{
	tracecmd_set_loglevel(TEP_LOG_NONE);
	struct tracecmd_input *top = tracecmd_open_fd(fd, TRACECMD_FL_LOAD_NO_PLUGINS);
	if (!top)
		return DAT_DAMAGED;
	AUTO_VEC VEC(struct tracecmd_input *) buffers = {0};
	vec_push(&buffers, top);
	for (int i = 0; i < tracecmd_buffer_instances(top); i++)
		vec_push(&buffers, tracecmd_buffer_instance_handle(top, i));
	VEC_EACH (buffer, &buffers)
		if (!*buffer || !counts_time(*buffer))
			return *buffer ? DAT_UNTIMED : DAT_DAMAGED;

	print_header(top, out);
	struct printer printer = {.out = out};
	trace_seq_init(&printer.text);
	int status = tracecmd_iterate_events_multi(buffers.items, (int)buffers.count, print_record,
	                                           &printer);
	tracecmd_close(top); /* it removes the library's temporary files */
	return fflush(out) != 0 || ferror(out) ? DAT_UNWRITTEN
	       : status < 0                    ? DAT_DAMAGED
	                                       : DAT_PRINTED;
}
