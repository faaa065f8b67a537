## Time

*--time* _A_,_B_
	Only the time between _A_ and _B_, in perf's seconds, or as +_A_,+_B_ from the capture's start.
	Either may be left out. Intervals are clipped. It may be given once.
