*--event* _NAME_
	Use the samples of this event, which may be a tracepoint. The default is a clock, else cycles,
	else the event with the most samples that is no tracepoint; a note names those left out. One
	event in parts, as cycles:u and cycles:k or on a hybrid processor, counts as one, unless _NAME_
	is that of a part.
