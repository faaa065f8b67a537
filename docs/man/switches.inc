*-q*, *--quiet*
	Print no warnings, notes or progress.

*--strict*
	Exit with status 3 if there is a warning. The output is still written.

*-h*, *--help*
	Print the options, with examples.

*--version*
	Print the version.
