## Time

*--time* _A_,_B_
	Only the time between _A_ and _B_, in perf's seconds, or as +_A_,+_B_ from the capture's start.
	Either may be left out. Intervals are clipped. It may be given once. Waits are judged
	with the help of about 200,000 intervals on each side, and no more of the history is kept.
