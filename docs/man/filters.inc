## Stacks

These apply in this order, and may be repeated. A _REGEX_ is POSIX extended, and matches anywhere in a
name, with or without a suffix such as \_[k].

*--keep* _REGEX_
	Keep only the stacks that have a matching frame. A pattern that contains
	a semicolon, .\* or .+ is also tried on the whole stack.

*--drop* _REGEX_
	Drop the stacks that match in the same way.

*--focus* _REGEX_
	Re-root each stack at its outermost matching frame, and drop the stacks
	that have none.

*--prune* _REGEX_
	Fold a matching frame's callees into it. The state frame stays.

*--drop-frames* _REGEX_
	Take matching frames out of their stacks. A stack that loses every frame
	becomes *[dropped]*.

*-U*, *--user-only*
	Take out the frames marked \_[k].

*--ignore-state*
	Take out the state frames, such as *[blocked:futex]*.

*--rename* _REGEX_=_TEXT_
	Replace each match in a frame's name. _TEXT_ follows the last =, and \\1 in it is the first
	group. A frame that is left without a name is taken out.

*--merge-threads*
	Take the numbers out of root frames: worker-3 becomes worker.

*-s*, *--strip-hex*
	Mask hexadecimal numbers: 0x7f3a becomes 0x...

*--collapse-recursion*
	Keep one turn of each repeated frame, or repeated cycle of up to 16 frames.
