#include "frames/user_code.h"

#include "base/memory.h"

static const char *const system_modules[] = {
	"libc.so", "libc-2.", "libpthread", "ld-linux", "ld-2.", "ld-musl", "libc.musl", "[vdso",
};

/* The same code, in a statically linked program. */
static const char *const system_functions[] = {
	"pthread_", "__pthread_", "___pthread_", "__lll_",
	"__futex_", "__new_sem_", "__libc_",     "start_thread",
};

static const char *const runtime_modules[] = {"libstdc++", "libc++", "libgcc_s", "libjvm",
                                              "libstd-"};

/* These are linked or inlined into programs. */
static const char *const runtime_functions[] = {
	"std::",    "<std::",    "core::",
	"<core::",  "<alloc::",  "parking_lot",
	"runtime.", "__gthread", "execute_native_thread_routine",
};

/* In HotSpot's map, a name may begin with a return type, so these match anywhere. */
static const char *const jit_runtime_parts[] = {
	"Interpreter",
	"StubRoutines",
	"call_stub",
	" stub",
	"Blob",
	"locking_Java",
	"java.lang.Thread.",
	"java.lang.Object.wait",
	"java.lang.invoke.",
	"java.util.concurrent.locks.",
	"jdk.internal.",
};

#define IS_AMONG(name, prefixes) STARTS_WITH_ANY(slice_of((name) ?: ""), prefixes)

bool is_c_library_frame(const struct frame *frame)
{
	return IS_AMONG(frame->module, system_modules) ||
	       IS_AMONG(frame->function, system_functions) ||
	       (frame->function && !strcmp(frame->function, "_start"));
}

static bool is_jit_runtime(const struct frame *frame)
{
	for (size_t i = 0; frame->kind == FRAME_JIT && i < COUNT_OF(jit_runtime_parts); i++)
		if (strstr(frame->function, jit_runtime_parts[i]))
			return true;
	return false;
}

bool is_program_frame(const struct frame *frame)
{
	return frame->function && !is_c_library_frame(frame) && !is_jit_runtime(frame) &&
	       !IS_AMONG(frame->module, runtime_modules) &&
	       !IS_AMONG(frame->function, runtime_functions);
}

bool is_wait_routine(struct slice name)
{
	static const char *const prefixes[] = {"__",   "pthread_", "futex_", "lll_",
	                                       "sem_", "std::",    "syscall"};
	return STARTS_WITH_ANY(name, prefixes) || slice_ends_with(name, "nanosleep");
}
