/*
 * Every threshold of the wait graph and of the diagnoses, with its reason. docs/thresholds.md has
 * them as a table, and the tests a case on each side of each.
 */
#pragma once

#include "base/text.h"

/* Weighing evidence. */

/* Once or twice may be chance. */
#define LEAST_REPEATS 3
/* Like things vary by less than this factor: a server's answers, a worker's work and its rest. */
#define FAR_MORE 4
/* A part stands for the whole: a function for its thread's time, a mean for the longest wait. */
#define MOST_SHARE 0.75
/* Wakeups are lost, and no two runs are alike, so evidence below this share is chance. */
#define CHANCE_SHARE 0.1
/* So little of some waiting changes nothing about its cause, and is not worth a new recording. */
#define MINOR_SHARE 0.05

/* Judging a wait. */

/* Any machine makes a thread wait this long for a CPU... */
#define ORDINARY_CPU_WAIT_NS NS_PER_MS
/* ...unless there are so many such waits that they take this share of its life. */
#define STARVED_SHARE 0.6
/* From nice 10 on, a thread is meant to get only what others leave. */
#define BACKGROUND_PRIORITY 130
/* A wakeup, from a thread or a timer, is late by microseconds, or a few hundred under emulation. */
#define DELIVERY_NS NS_PER_MS
/* A shorter timer paces a loop. From here on, it may be a client's patience. */
#define SHORTEST_TIMEOUT_NS (100 * NS_PER_MS)
/* A request that has no answer after this long, or gets one only from a timer, has failed. */
#define SILENCE_NS (900 * NS_PER_MS)
/* Far more than a retry loop runs between its sleeps, even under emulation, and less than work. */
#define RETRY_WORK_NS NS_PER_MS
/* Sleeps are a backoff once they repeatedly grew by a third, and so much in all... */
#define BACKOFF_GROWTH 6
/* ...or once they doubled so many times: exactly, or with jitter in repeated series. */
#define BACKOFF_DOUBLINGS 2
/* A call polls its socket and a pipe or two that may cancel it. An event loop polls more. */
#define LEAST_LOOP_DESCRIPTORS 4
/* A loop that wakes this many threads for each message of theirs is waking a pool of servers. */
#define LEAST_HERD 3
/* Short-lived processes act for their parent, if it starts this many. */
#define LEAST_STORM 5
/* A cgroup is one hog if none of its programs has this share of its CPU time: three or more work.
 */
#define LEADING_PROGRAM_SHARE 0.4

/* Knowing a lock. */

/* Any capture, and any process that ends normally, cuts a few shorter waits off... */
#define SHORTEST_HANG_NS (100 * NS_PER_MS)
/* ...and a hang is also this many times longer than any wait for that lock that did end. */
#define HANG_PER_LONGEST_WAIT 2
/* Hand-offs are a habit from this many, or if each thread repeats them, and one wake in so many is.
 */
#define MIN_HANDOFFS 5
#define MAX_WAKES_PER_HANDOFF 3
/* A thread is one of the waiters if it takes a hand-off for every so many wakes that it gives. */
#define MAX_WAKES_PER_TAKE 8
/* Wakes are one batch of jobs if they are closer than one part in so many of the wait. */
#define WAIT_PER_BATCH 8
/* An unrecorded timeout shows only when the thread next runs, which may be a time slice later. */
#define LATENESS_NS (4500 * NS_PER_US)
/* A session with fewer requests for each signal that wakes it is being fed work by those. */
#define MIN_REQUESTS_PER_SIGNAL 2
/* A shorter stack may show no more than the routine that all of a server's sleeps share. */
#define MIN_TELLING_FRAMES 3
/* A mutex belongs to an idle pool if its waiters idled this many times longer just before. */
#define IDLE_PER_CONTENDED 100
/* Threads that start or end collide on the kernel's locks for less than this. */
#define KERNEL_LOCK_NOISE_NS (50 * NS_PER_MS)
/* Less waiting that may be for a lock is not worth a warning. */
#define LEAST_GAP_NS (100 * NS_PER_MS)

/* Listing a cause. */

/* It took this share of the time of the work that it delayed... */
#define NOTABLE_SHARE_OF_WORK 0.2
/* ...or this share, for a CPU, a queue or a straggler, which healthy programs meet too... */
#define CROWDED_SHARE_OF_WORK 0.3
/* ...or this share, where the threads of one program only queue for CPUs behind each other. */
#define OWN_CROWD_SHARE_OF_WORK 0.45
/* ...or this share, if it left a whole CPU idle throughout, which no load excuses. */
#define IMBALANCE_SHARE_OF_WORK 0.02
/* It also took this share of the capture (twice as much for a CPU), or LASTING_NS. */
#define NOTABLE_SHARE_OF_CAPTURE 0.05
/* A long capture dilutes a fault. One that lasts this long is judged by its own time... */
#define LASTING_NS NS_PER_S
/* ...and listed if it took this share of the work then. */
#define BURST_SHARE_OF_WORK 0.4
/* Nobody is paged for less, however short the capture. */
#define LEAST_DELAY_NS (20 * NS_PER_MS)
/* One wait of this length is noticed, whatever else went well. */
#define NOTABLE_WAIT_NS (250 * NS_PER_MS)
/* Every busy server has a queue. It is a fault once a request has stood in it for this long. */
#define LONG_QUEUE_NS (30 * NS_PER_MS)
/* A thread or a program is named as a culprit only for this share of the delay. */
#define CULPRIT_SHARE 0.3
/* The kernel refills quotas this often by default, give or take a tick or two. */
#define USUAL_PERIOD_NS (100 * NS_PER_MS)
#define PERIOD_TOLERANCE_NS (8 * NS_PER_MS)
/* Fewer waits may keep to that period by chance. */
#define LEAST_REGULAR_WAITS 4

/* Comparing captures. */

/* Fewer are the odd messages of a job, and no measure of its work. */
#define LEAST_REQUESTS 10
/* Counts of requests this close are equal, and this close they may be: wakeups miss some. */
#define EXACT_COUNT_SHARE 0.02
#define ROUGH_COUNT_SHARE 0.15
/* A server that waits for less of its time finds most requests there already, without a wakeup. */
#define LEAST_IDLE_SHARE 0.2
/* A function is a change of its own if its samples differ by so many standard deviations. */
#define SAMPLING_DEVIATIONS 3
/* Two single runs of one build differ by this much on a shared machine, whose speed varies. */
#define SAME_WORK_SHARE 0.25

static inline bool has_share(uint64_t part, double share, uint64_t whole)
{
	return (double)part >= share * (double)whole;
}
