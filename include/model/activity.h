/* A thread doing something, as blame reports name it. Everything here borrows from the trace. */
#pragma once

#include "model/interval.h"

/* The few frames that say which code to open, innermost first. */
struct call_site {
	const char *const *frames;
	uint32_t count;
	bool is_in_program;    /* false if the stack shows only libraries or the kernel */
	bool is_as_asked;      /* the user chose its depth, so text shows all of it */
	const char *source;    /* "cache.c:42" of the program's innermost frame, or NULL */
	uint32_t source_frame; /* which one that is */
};

struct actor {
	const char *comm; /* NULL: nobody that the capture can name */
	int32_t pid, tid; /* each may be UNKNOWN_ID */
	bool is_several;  /* other threads of this name are counted in too */
};

struct activity {
	struct actor actor;
	enum thread_state state;
	const char *reason; /* NULL if there is none */
	struct call_site site;
};
