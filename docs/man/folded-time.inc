*--precise*
	Give microseconds with three decimals. Otherwise each line is summed in nanoseconds and rounded
	once, half up.

*--no-state*
	Leave out the state frame. Later stages then need *--unit us* to know that the numbers are time.
