offcpu-fold(1)

# NAME

offcpu-fold - fold the time that threads spent off CPU, by stack and state

# SYNOPSIS

*offcpu-fold* [_OPTION_...] [_CAPTURE_...]

# DESCRIPTION

Rebuilds each thread's states from the scheduler events in a capture, and writes one line for each
stack at which threads waited: the thread's name, user frames, kernel frames, the state, and
microseconds.

```
waiter;play;lookup;[libc.so.6];do_futex_[k];schedule_[k];[blocked:futex] 148210
```

The states are *[blocked]*, *[runnable:woken]*, *[runnable:preempted]*, *[unsplit]* and
*[uncertain]*; *offcpu-tools*(7) explains them. Uncertain time is included, with a warning that
gives its share. A wait still open when the capture ends counts up to the end. Several captures are
added up.

# OPTIONS

## Output

*--weight* count|time
	Write the number of waits, with no state frame, or their time (the default).

*--wakers*
	Above blocked time, add a frame named \-\-, the waker's frames from leaf to root, and its name,
	as bcc's offwaketime does. The name is *[interrupt]* for a timer or a device, and *[unknown]*
	where the capture cannot tell. Record sched:sched_waking to know every waker.

@include folded-time.inc

@include threads.inc

@include time.inc

@include waits.inc

@include stacks.inc

@include symbols.inc

@include capture.inc

@include general.inc

# EXAMPLES

```
perf record -a -g -e sched:sched_switch,sched:sched_wakeup -- sleep 10
offcpu-fold < perf.data | flamesvg > out.svg
offcpu-fold -u --state blocked -m 5ms --exclude-reason poll,sleep perf.data
offcpu-fold --wakers --comm postgres perf.data | flamesvg > wakers.svg
```

# SEE ALSO

*offcpu-tools*(7), *wall-fold*(1), *thread-states*(1), *flamesvg*(1), *lock-report*(1)
