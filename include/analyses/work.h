/*
 * Measures the work in captures, in names that mean the same in each, and compares it.
 * trace-diff(1) gives the method.
 */
#pragma once

#include "analyses/requests.h"
#include "model/work_diff.h"

enum part_sort {
	PART_WAIT,
	PART_RUNNING,   /* of the work's threads, or of those that it waited for */
	PART_SLEEP,     /* the work's own */
	PART_POLLING,   /* its own waits for input that a timer ended */
	PART_OWN_CROWD, /* waiting for a CPU behind the work itself, or its servers */
	PART_NOISE,     /* waiting for a CPU behind anything else */
	PART_ORDINARY,  /* waiting for a CPU as briefly as on any machine */
};

/* What the work lost to one cause, through the threads of one role at one call site. */
struct work_part {
	enum part_sort sort;
	const char *topic, *site; /* together, they are equal in the parts of one change */
	const char *function;     /* of running time; NULL without samples */
	const char *role;
	const char *place; /* the call site, with its caller */
	uint64_t ns, samples, waits;
	uint32_t diagnosis;  /* of its whole cause, in the measurements' `causes` */
	struct cause cause;  /* of this part alone; that of the whole if the part is small */
	bool is_in_recorder; /* a wait in perf's own kernel code, as while a new thread gets its
	                        events */
	bool is_on_own_cpu;  /* its own threads ran, or were in front of it */
	bool is_turn;        /* its threads waited for each other in the runtime, and not asleep */
	bool is_after_end;   /* of a whole run */
	bool is_outside;     /* a recording of the work's own processes would not show its root */
};

/* What a server does about once for each request of a client that was not recorded. */
enum serving_sign { SIGN_OF_INPUT, SIGN_OF_ANSWER, SIGN_OF_NEW_THREAD, SERVING_SIGN_COUNT };

/* A program with the processes that it started, or whatever the user chose. */
struct work {
	const char *name, *comm; /* the first is stable */
	VEC(struct work_part) parts;
	VEC(struct work_line {
		uint32_t part;
		uint32_t path; /* in the measurements' `stacks` */
		uint64_t ns;
	}) lines;
	VEC(const char *) busy_roles; /* those that do more than sleep, or that are waited for */
	uint64_t named_ns;            /* of running time, in the program's own functions */
	uint64_t requests;            /* that it made, or that were given */
	uint64_t served[SERVING_SIGN_COUNT];
	uint64_t unasked_ns; /* waiting for input from outside */
	uint64_t asked_ns;   /* the rest of the time of the threads that did so */
	uint64_t naps;       /* other idle waits that nothing recorded ended, as timed futexes */
	uint64_t elapsed_ns, running_ns, busy_ns, asleep_ns, lost_ns;
	bool is_whole;    /* it begins and ends within the capture */
	bool ends_asleep; /* it is whole, and sleeps from its end to the capture's */
	bool is_launched; /* by the recorder */
	bool is_wrapper;  /* it mostly waits for children that are a work of their own */
	bool is_server;   /* of a client that the capture has too, or what mostly stalls one */
};

enum capture_shows {
	SHOWS_STACKS = 1,
	SHOWS_WAKERS = 2,
	SHOWS_MACHINE = 4,
	SHOWS_SAMPLES = 8,
	SHOWS_CGROUPS = 16,
	SHOWS_DISKS = 32,
	SHOWS_FUNCTIONS = 64,
	SHOWS_WAITS = SHOWS_STACKS | SHOWS_WAKERS, /* so that they can be told from idleness */
};

struct measured_capture {
	const char *name;
	const char *command; /* that the recorder ran, with its arguments */
	enum profile_column side;
	unsigned shows;
	bool has_one_work; /* so it is compared whatever its name */
	bool is_crowded;   /* by programs that it leaves out */
	uint64_t ns;
	double given_units; /* or 0 */
	VEC(struct work) works;
};

/* A zeroed one is empty. It outlasts the traces. */
struct measurements {
	VEC(struct measured_capture) captures;
	struct diagnosis_report causes; /* which also holds all the strings */
	struct profile stacks;
	bool wants_stacks, has_given_requests;
};

void measurements_deinit(struct measurements *measurements);

/* Adds the work of the graph's capture to the last of `captures`. `requests` may be NULL. */
void measure_work(struct graph *graph, struct requests *requests,
                  struct measurements *measurements);

/* Fills an empty `diff`. A difference above `limit`, a share of the time before, is never chance.
 */
struct error *compare_work(const struct measurements *measurements, double limit,
                           struct work_diff *diff);
