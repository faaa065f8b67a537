*--event* _NAME_
	Use the samples of this event, which may be a tracepoint. The default is the first event that is
	no tracepoint; for time, the first that counts cycles or a clock. One event on the several kinds
	of core of a hybrid processor counts as one, unless _NAME_ has the kind, as in cpu_atom/cycles/.
