/*
 * What the HTML report lets its reader explore: each thread's and CPU's time, reduced to a bounded
 * size. Reducing merges short slices and light stacks, and never changes a sum.
 */
#pragma once

#include "model/distribution.h"
#include "model/frame_name.h"
#include "model/profile.h"
#include "model/timeline.h"

/* In place of the thread in front, where the page has no room for its name. */
#define BEHIND_OTHERS BEHIND_FRAME "others]"

/* An index into a page's tree of stacks. */
typedef uint32_t node_id;
#define ROOT_NODE 0

/* It has no padding, being a key. */
struct stack_node {
	node_id parent;
	uint32_t name;
};

/* The frames that a folded line has around its stack. It has no padding, being a key. */
struct page_label {
	uint32_t cgroup, comm; /* the first frames; each is NO_ID if --root gives none */
	uint32_t state_frame;
	uint32_t cause_frame; /* or NO_ID */
	uint32_t state, shade;
	uint32_t is_idle; /* as --no-idle judges; its shade may say more */
};

/* What the wait graph says of a wait or a run. */
struct page_verdict {
	uint64_t ns;           /* that its largest cause accounts for; 0 if it has none */
	thread_id on, culprit; /* of its longest edge, and of that cause; each may be NO_THREAD */
	uint8_t rule, kind;    /* likewise; the rule is WAIT_RUNNING if it has no edge */
};

/* One slice of a track, or the sum of several short ones. It starts where the one before ends. */
struct page_span {
	uint64_t end;
	uint64_t count;           /* of slices */
	uint64_t ns[SHADE_COUNT]; /* less than its length where nothing was recorded */
	bool is_sum;

	/* Unless it is a sum. */
	uint32_t label; /* NO_ID on a CPU's track */
	node_id stack, waker_stack;
	thread_id other; /* its waker, the thread in front, or a CPU's occupant; or NO_THREAD */
	int16_t cpu;     /* or UNKNOWN_ID */
	uint8_t waker_kind;
	bool is_cut; /* by an end of the capture or of the selected time */
	struct page_verdict verdict;
};

struct page_track {
	uint64_t start;
	VEC(struct page_span) spans;
	uint64_t summed_below; /* slices at least this long are whole */
};

/* Time in one stack, somewhere in [start, end]. While running, it is the periods of CPU samples. */
struct stack_time {
	uint64_t start, end, amount;
	node_id stack;
	uint32_t label;
};

struct stack_times {
	VEC(struct stack_time) list;
	uint64_t bin_ns;       /* short times of one stack are summed over bins this long; or 0 */
	uint64_t pruned_below; /* lighter sums have lost their inner frames */
	bool lacks_fronts;     /* some were BEHIND_OTHERS from the start */
};

/* One that is only named, as a waker or an occupant, has no spans. */
struct page_thread {
	thread_id id; /* NO_THREAD for the sum of those that the page has no room for */
	uint32_t name, process, cgroup, short_cgroup; /* names; the cgroup's may be NO_ID */
	int32_t pid, tid;                             /* each may be UNKNOWN_ID */
	bool is_selected, is_background;              /* the kernel's, or the recorder */
	uint32_t running_label;                       /* for running time that no sample fell in */
	uint32_t count;                               /* of the threads that it stands for */
	size_t shares;                                /* of the page's room */
	struct page_track track;
	struct stack_times times;
};

/* A time for which records are missing. */
struct page_loss {
	uint64_t start, end;
	int32_t cpu; /* or UNKNOWN_ID */
};

enum { PAGE_DISTRIBUTIONS = 3 };

/* A zeroed page is empty. */
struct page {
	uint64_t start, end;
	struct profile frames;  /* only its names are used, for threads and cgroups too */
	struct interner nodes;  /* of struct stack_node, by node_id less one */
	VEC(optional_id) sites; /* by node_id: the name of the program's innermost frame */
	VEC(uint8_t) roles;     /* by name: name_roles(), of those in nodes */
	struct interner labels; /* of struct page_label */
	VEC(struct page_thread) threads;
	VEC(struct page_track) cpus;
	VEC(struct page_loss) losses;
	struct distribution distributions[PAGE_DISTRIBUTIONS]; /* sorted; each may be empty */
};

void page_deinit(struct page *page);

static inline const struct stack_node *page_node(const struct page *page, node_id id)
{
	return (const struct stack_node *)interner_key(&page->nodes, id - 1).data;
}

static inline const struct page_label *page_label(const struct page *page, uint32_t id)
{
	return (const struct page_label *)interner_key(&page->labels, id).data;
}

node_id page_add_node(struct page *page, node_id parent, uint32_t name);
node_id page_add_pruned_node(struct page *page, node_id parent);

/* Adds `more` to a span, which becomes a sum that ends no earlier. */
void page_span_add(struct page_span *sum, const struct page_span *more);

struct list_sizes {
	VEC(struct list_size {
		size_t count;
		size_t shares;
	}) lists;
};

void list_sizes_deinit(struct list_sizes *sizes);

/* The items that a list may keep for each share, for all to keep `budget`. Short lists stay whole.
 */
size_t fair_share(const struct list_sizes *sizes, size_t budget);

/* These merge until at most `most` items are left, or no more can be merged. */
void page_reduce_track(const struct page *page, struct page_track *track, size_t most);
void page_reduce_times(struct page *page, struct page_thread *thread, size_t most);

/* Reduces the longest lists, to about `part` of all the page's items. False if none was merged. */
bool page_shrink(struct page *page, double part);
