#include "analyses/locks.h"
#include "analyses/overview.h"
#include "base/text.h"
#include "model/record_line.h"
#include "trace/lock_waits/wait_table.h"

/* Below this share of the waiting, a gap in the evidence is not worth recording again for. */
#define NOTABLE_SHARE 0.05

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
	    !log->has_sleeps)
		return NULL;
	AUTO_FREE char *line = record_line(
		trace->info, (struct record_change){.add = "-e syscalls:sys_enter_futex"});
	return error_new("%s: without kernel symbols, futex waits look like any other; give "
	                 "--kallsyms, or record with: %s",
	                 trace->info->name, line);
}

/* The waiting that a report cannot explain well, by cause. */
struct gaps {
	uint64_t total_ns, addressless_ns, unsampled_ns, unreported_kernel_ns;
};

static struct gaps measure_gaps(const struct query *query, const struct lock_report *report)
{
	const struct lock_log *log = query->history->lock_waits->log;
	struct gaps gaps = {0};
	VEC_EACH (lock, &report->locks.list) {
		gaps.total_ns += lock->wait_ns;
		if (lock->evidence == BY_WAKER_CHAIN && !log->words.count)
			gaps.addressless_ns += lock->wait_ns;
		if (!has_source(query, EVENT_SAMPLE))
			gaps.unsampled_ns += lock->running_ns;
	}
	for (thread_id id = 0; id < log->kernel_sleep_ns.count; id++)
		if (query_takes_thread(query, id))
			gaps.unreported_kernel_ns += log->kernel_sleep_ns.items[id];
	return gaps;
}

static bool is_notable(const struct gaps *gaps, uint64_t ns)
{
	return ns >= NS_PER_MS && (double)ns >= NOTABLE_SHARE * (double)gaps->total_ns;
}

static const char *address_options(enum architecture architecture)
{
	return architecture == ARCH_X86_64  ? "--user-regs=di,si"
	       : architecture == ARCH_ARM64 ? "--user-regs=x0,x1"
	                                    : "-e syscalls:sys_enter_futex";
}

void locks_advise(const struct query *query, const struct lock_report *report,
                  struct findings *findings)
{
	const struct capture_info *info = query->history->trace->info;
	struct gaps gaps = measure_gaps(query, report);
	bool lacks_addresses = gaps.addressless_ns,
	     lacks_samples = is_notable(&gaps, gaps.unsampled_ns),
	     lacks_lock_events = is_notable(&gaps, gaps.unreported_kernel_ns);
	if (!lacks_addresses && !lacks_samples && !lacks_lock_events)
		return;

	const char *address_option =
		address_options(info->is_text ? ARCH_OTHER : info->architecture);
	SCOPED(buffer) add = {0};
	if (lacks_addresses)
		buffer_printf(&add, " %s", address_option);
	if (!has_source(query, EVENT_WAKING))
		buffer_puts(&add, " -e sched:sched_waking");
	if (lacks_samples)
		buffer_puts(&add, " -e cpu-clock/freq=999/");
	if (lacks_lock_events)
		buffer_puts(&add, " -e lock:contention_begin,lock:contention_end");
	const char *line =
		record_line_amend(findings, info, (struct record_change){.add = add.data + 1});

	if (lacks_addresses)
		findings_add(findings, "no-lock-addresses", line,
		             "lock addresses were not recorded, as %s would have done, so the "
		             "evidence is "
		             "weaker: waits are grouped by call site and chain of wakers",
		             address_option);
	if (lacks_samples)
		findings_add(
			findings, "no-samples", line,
			"holders were on CPU for %s of the waiting, and no CPU samples say where",
			format_share((double)gaps.unsampled_ns, (double)gaps.total_ns).text);
	if (lacks_lock_events)
		findings_add(findings, "no-lock-events", line,
		             "%s of sleeping on kernel locks is not in the report",
		             format_duration(gaps.unreported_kernel_ns).text);
}
