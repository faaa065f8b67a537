# FINDINGS

Each warning ends in an id in brackets. *trace-info* gives the same ids.

## What was recorded

*no-switches*, *subsampled*, *no-timestamps*
	There are no scheduler events, -F thinned them, or the text has no times. No wait can be
	measured.

*no-switch-ins*
	Switch-ins are missing, or only some CPUs were recorded. Some time is uncertain.

*no-wakeups*
	Wakeups are missing. Some time is unsplit.

*unknown-wakers*
	Wakeups from other CPUs have no waker.

*no-stacks*, *no-samples*
	There are no stacks, or no CPU samples.

*no-lock-addresses*, *no-lock-events*
	Locks are told apart by call site only; kernel locks are not reported.

*filtered*, *throttled*
	A filter hid scheduler events; the kernel paused sampling.

*undated-waits*
	Totals from *perf record --off-cpu* have no times, and are left out.

*silent-threads*
	No recorded thread ran or woke.

## Damage

*lost-records*, *overwritten*
	perf's buffers overflowed. Time around the gaps is uncertain.

*truncated*, *damaged-records*, *skipped-lines*
	The input is cut short, or parts of it cannot be read. The rest is used.

*unknown-tracepoints*
	A tracepoint's format is missing, so its samples are only counted.

*out-of-order*
	Events came too late to be put in order.

## Names

*unresolved-symbols*, *binary-mismatch*
	A file is missing or has no symbols, or is not the recorded one. Its frames have no names.

*unverified-binary*
	A local file cannot be proved to be the one recorded on another machine. It gives names only
	if the stacks fit its code.

*shallow-stacks*, *truncated-stacks*
	Callers are missing, for want of frame pointers or of a larger stack dump.

## Folded input

*bad-line*, *empty-input*
	A line was skipped; one of several files has no stacks.

*mixed-columns*, *two-columns*
	Only some lines have two counts; all have, and only the second is used.

*other-maps*, *several-maps*
	bpftrace printed maps without stacks, or more than one with.

*picture-differential*, *picture-estimated*, *picture-unclear*
	Another tool's SVG lacks the counts before, some exact counts, or a frame's caller.

*idle-gate*, *total-too-small*, *script-attribute*
	*--fail-above* cannot trip; *--total* was ignored; *--nameattr* named a script.
