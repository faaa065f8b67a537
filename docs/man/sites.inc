*--depth* _N_
	Give a call site _N_ frames, at most 1000; the default is up to four. They are the program's
	own, or failing those a library's or the runtime's. The innermost has its file and line where
	there is debug information.
