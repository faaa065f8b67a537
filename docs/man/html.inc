*--html-size* _MB_
	The most that the page of *--format html* may take, from 0.5 to 400; the default is 10. It
	lists 50 diagnoses or requests, 20 locks, and 30 groups of each histogram. There is a row for
	every 2.5 kB; the least active threads share the last.
