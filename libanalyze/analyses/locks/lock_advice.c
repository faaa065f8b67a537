#include "analyses/locks.h"
#include "analyses/overview.h"
#include "base/text.h"
#include "model/thresholds.h"
#include "trace/lock_waits/wait_table.h"

static bool has_source(const struct query *query, enum event_kind kind)
{
	return capture_source(query->history->trace->info, kind);
}

struct error *locks_require(const struct history *history)
{
	const struct trace *trace = history->trace;
	const struct lock_log *log = history->lock_waits->log;
	unsigned needs = evidence_for_locks(trace->info);
	TRY(trust_require(trace, needs));
	if (!(needs & EVIDENCE_STACKS) || log->has_kernel_names || log->words.count ||
	    log->file_requests.count || !log->has_sleeps)
		return NULL;
	return error_needing(NEED_FUTEX_CALLS, error_new("%s: without kernel symbols, futex waits "
	                                                 "look like any other; give --kallsyms, or",
	                                                 trace->info->name));
}

/* The waiting that a report cannot explain well, by cause. */
struct gaps {
	uint64_t total_ns, addressless_ns, unsampled_ns, unnamed_kernel_ns, unnamed_file_ns;
};

static struct gaps measure_gaps(const struct query *query, const struct lock_report *report)
{
	const struct lock_log *log = query->history->lock_waits->log;
	bool has_addresses = false;
	VEC_EACH (word, &log->words)
		has_addresses |=
			word->evidence == BY_FUTEX_EVENTS || word->evidence == BY_REGISTERS;
	struct gaps gaps = {0};
	VEC_EACH (lock, &report->locks.list) {
		gaps.total_ns += lock->wait_ns;
		uint64_t chained_ns = lock->evidence == BY_WAKER_CHAIN ? lock->wait_ns : 0;
		if (lock_kind_is_futex(lock->kind) && !has_addresses)
			gaps.addressless_ns += chained_ns;
		if (lock_kind_is_kernel(lock->kind) && !has_source(query, EVENT_LOCK_END))
			gaps.unnamed_kernel_ns += chained_ns;
		if (lock->kind == LOCK_FILE)
			gaps.unnamed_file_ns += chained_ns;
		if (!has_source(query, EVENT_SAMPLE))
			gaps.unsampled_ns += lock->running_ns;
	}
	return gaps;
}

static bool is_notable(const struct gaps *gaps, uint64_t ns)
{
	return ns >= NS_PER_MS && has_share(ns, MINOR_SHARE, gaps->total_ns);
}

void locks_advise(const struct query *query, const struct lock_report *report,
                  struct findings *findings)
{
	VEC_EACH (limit, &report->limits.list)
		findings_append(findings, limit);
	struct gaps gaps = measure_gaps(query, report);
	if (gaps.addressless_ns)
		findings_need(
			findings, "no-lock-addresses", NEED_LOCK_ADDRESSES | NEED_WAKERS,
			"lock addresses were not recorded, so the evidence is weaker: waits are "
			"grouped by call site and chain of wakers");
	if (is_notable(&gaps, gaps.unsampled_ns))
		findings_need(
			findings, "no-samples", NEED_CPU_SAMPLES | NEED_WAKERS,
			"holders were on CPU for %s of the waiting, and no CPU samples say where",
			format_share((double)gaps.unsampled_ns, (double)gaps.total_ns).text);
	if (is_notable(&gaps, gaps.unnamed_kernel_ns))
		findings_need(
			findings, "no-lock-events", NEED_KERNEL_LOCKS | NEED_WAKERS,
			"%s of waiting for kernel locks is known from stacks alone, which do not "
			"tell one lock from another of its kind",
			format_duration(gaps.unnamed_kernel_ns).text);
	if (is_notable(&gaps, gaps.unnamed_file_ns))
		findings_need(
			findings, "no-file-events", NEED_FILE_LOCKS | NEED_WAKERS,
			"%s of waiting for file locks is known from wakeups alone, which do not "
			"say which file",
			format_duration(gaps.unnamed_file_ns).text);
}
