trace-pack(1)

# NAME

trace-pack - gather all that is needed to symbolize a capture elsewhere

# SYNOPSIS

*trace-pack* [_OPTION_...] *-o* _DIR_ [_CAPTURE_...]

# DESCRIPTION

Copies into _DIR_ every binary that a stack in the capture touches, its debug file, the kernel's
symbols, the vdso and the JIT maps. With *--pack* _DIR_, the capture commands then give the same
output on any machine, and after the originals have been rebuilt or removed.

Run it on the recording machine. Missing and mismatched files are counted. The capture is not copied.

_DIR_ is created if need be. It must be empty or a pack; a pack is added to, so one can serve the
captures from before and after a change. Runs at the same time take turns, where the file system can
lock a directory. Only regular files are read, and no path in a capture
leads a write outside _DIR_. After a failure, an older pack reads as it did before, and a new one
is refused until another run has finished it.

A pack holds the programs' code and the kernel's addresses, so share it as you would share those.

It also carries the capture's snapshot, but its command lines only with *--command-lines*.
Only its owner can read it.

# OPTIONS

@include symbols.inc

@include capture.inc

@include general.inc

# FILES

_DIR_/pack.json
	The index: *format* is "offcpu-tools pack", *version* is 1, and *files* maps keys to file
	names. A pack of another version is refused, and so is one with the key *unfinished*.

_DIR_/_HASH_-_NAME_
	An unchanged copy of one file.

# EXAMPLES

```
trace-pack perf.data -o perf.pack
offcpu-fold --pack perf.pack perf.data | flamesvg > out.svg
```

# SEE ALSO

*offcpu-tools*(7), *offcpu-fold*(1), *trace-info*(1), *perf-archive*(1)
