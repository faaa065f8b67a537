#include "analyses/locks.h"
#include "analyses/overview.h"
#include "base/text.h"
#include "model/record_line.h"

/* Below this share of the waiting, a gap in the evidence is not worth recording again for. */
#define NOTABLE_SHARE 0.05

static bool has_source(const struct lock_analyser *analyser, enum event_kind kind)
{
	return capture_source(analyser->log.trace->info, kind);
}

struct error *lock_analyser_require(const struct lock_analyser *analyser)
{
	const struct trace *trace = analyser->log.trace;
	unsigned needs = evidence_for_locks(trace->info);
	TRY(trust_require(trace, needs));
	if (!(needs & EVIDENCE_STACKS) || analyser->log.has_kernel_names ||
	    analyser->log.words.count || !analyser->log.has_sleeps)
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

static struct gaps measure_gaps(const struct lock_analyser *analyser,
                                const struct lock_report *report)
{
	struct gaps gaps = {0};
	VEC_EACH (lock, &report->locks.list) {
		gaps.total_ns += lock->wait_ns;
		if (lock->evidence == BY_WAKER_CHAIN && !analyser->log.words.count)
			gaps.addressless_ns += lock->wait_ns;
		if (!has_source(analyser, EVENT_SAMPLE))
			gaps.unsampled_ns += lock->running_ns;
	}
	for (thread_id id = 0; id < analyser->log.kernel_sleep_ns.count; id++)
		if (trace_selects_thread(analyser->log.trace, id))
			gaps.unreported_kernel_ns += analyser->log.kernel_sleep_ns.items[id];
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

void lock_analyser_advise(const struct lock_analyser *analyser, const struct lock_report *report,
                          struct findings *findings)
{
	const struct capture_info *info = analyser->log.trace->info;
	struct gaps gaps = measure_gaps(analyser, report);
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
	if (!has_source(analyser, EVENT_WAKING))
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
