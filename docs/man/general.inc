## General

*-o*, *--output* _PATH_
	Write to _PATH_, which is replaced only on success.

*-q*, *--quiet*
	Print no warnings, notes or progress.

*--strict*
	Exit with status 3 if there is a warning. The output is still written.

*-h*, *--help*
	Print the options, with examples.

*--version*
	Print the version.

# EXIT STATUS

*0*
	Done, perhaps with warnings.

*1*
	The input is unusable, the selection matches nothing, or the output could not be written.

*2*
	Wrong usage.

*3*
	A gate tripped. The output was written.
