# make bench                             every row of docs/performance.md, as a Markdown table
# make bench BENCH='flame --scale 0.1'   BENCH takes rows and options; try BENCH=--help
PYTHON ?= /usr/bin/python3

.PHONY: bench
bench: $(PROGRAMS) $(BUILD)/drivers/count_events | $(BUILD)/found/bench
	@OFFCPU_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -m bench $(BENCH)
