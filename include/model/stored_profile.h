/* The profile that a flame graph carries, as flamesvg(1) describes it. */
#pragma once

#define STORED_NAMESPACE "urn:offcpu-tools:flamesvg"
enum { STORED_VERSION = 1 };

/* Stands for the frames that a picture left out, once it is read back. */
#define PRUNED_FRAME "[pruned]"

/* The first letter of a row. */
enum row_type {
	ROW_FRAME = 'f',
	ROW_SELF = 's',   /* stacks that end in the frame below */
	ROW_PRUNED = 'p', /* stacks that go on from it, through frames that were left out */
};
