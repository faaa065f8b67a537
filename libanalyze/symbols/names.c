#include "names.h"

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
#include <setjmp.h>

#include "base/text.h"
#include "model/rust_name.h"

/* Back references let a short symbol expand exponentially. */
enum { LONGEST_NAME = 1 << 16 };

struct demangling {
	struct buffer *out;
	size_t limit;
	jmp_buf too_long;
};

static void append_fragment(const char *fragment, size_t length, void *context)
{
	struct demangling *demangling = context;
	if (demangling->out->length + length > demangling->limit)
		longjmp(demangling->too_long, 1);
	buffer_append(demangling->out, (struct slice){fragment, length});
}

typedef int demangler(const char *symbol, int options, demangle_callbackref emit, void *context);

static bool demangle_with(demangler *demangle, const char *symbol, struct buffer *out)
{
	struct demangling demangling = {.out = out, .limit = out->length + LONGEST_NAME};
	if (!setjmp(demangling.too_long)) {
		if (demangle(symbol, DMGL_NO_OPTS, append_fragment, &demangling))
			return true;
	}
	buffer_truncate(out, demangling.limit - LONGEST_NAME);
	return false;
}

static bool demangle(struct slice symbol, struct buffer *out)
{
	if (!slice_starts_with(symbol, "_Z") && !slice_starts_with(symbol, "_R"))
		return false;
	AUTO_FREE char *string = string_copy(symbol);
	/* Rust first: its older mangling is valid C++, which would keep the hash. */
	return demangle_with(rust_demangle_callback, string, out) ||
	       demangle_with(cplus_demangle_v3_callback, string, out);
}

static struct slice before(struct slice name, const char *mark)
{
	const char *found = memmem(name.data, name.length, mark, strlen(mark));
	return found && found > name.data ? slice_between(name.data, found) : name;
}

static struct slice without_qualifiers(struct slice name)
{
	static const char *const qualifiers[] = {" &&", " &", " volatile", " const"};
	for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
		if (slice_ends_with(name, qualifiers[i]))
			name.length -= strlen(qualifiers[i]);
	return name;
}

static struct slice without_arguments(struct slice name)
{
	struct slice head = without_qualifiers(before(name, " [clone "));
	if (!slice_ends_with(head, ")"))
		return name;
	size_t depth = 0;
	do {
		char last = head.data[--head.length];
		depth += last == ')';
		depth -= last == '(';
	} while (depth && head.length);
	bool is_call_operator = slice_is(head, "operator") || slice_ends_with(head, "::operator");
	return head.length && !is_call_operator ? head : name;
}

void name_append_tidy(struct buffer *out, struct slice symbol)
{
	bool is_stub = slice_ends_with(symbol, "@plt");
	symbol = before(before(symbol, "@"), ".llvm.");
	if (slice_starts_with(symbol, "__GI_") && symbol.length > strlen("__GI_"))
		symbol = slice_from(symbol, strlen("__GI_"));
	if (!demangle(symbol, out))
		rust_name_append(out, without_arguments(symbol));
	if (is_stub)
		buffer_puts(out, "@plt");
}

bool name_is_tracer(const char *function)
{
	static const char *const prefixes[] = {
		"perf_trace_",
		"do_perf_trace_",
		"__traceiter_",
		"__bpf_trace_",
		"bpf_trace_run",
		"perf_tp_event",
		"trace_event_raw_event_",
		"perf_swevent_event",
		"___perf_sw_event",
		"__perf_sw_event",
		"perf_syscall_enter",
		"perf_syscall_exit",
		"ftrace_raw_event_",
		"ftrace_syscall_e",
		"__ftrace_trace_stack",
		"trace_buffer_unlock_commit",
		"trace_event_buffer_commit",
		"event_triggers_post_call",
		"stacktrace_trigger",
	};
	return STARTS_WITH_ANY(slice_of(function), prefixes);
}

bool name_is_runtime(const char *module)
{
	static const char *const prefixes[] = {
		"libc.so", "libc-2.",  "libpthread", "librt.so", "librt-2.",  "libm.so", "libm-2.",
		"ld-",     "libgcc_s", "libstdc++",  "libc++",   "libc.musl", "vdso",
	};
	return STARTS_WITH_ANY(slice_of(module), prefixes);
}
