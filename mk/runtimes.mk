# make runtimes               lock-report against workloads that measure their own waits
# make runtimes ROWS=JDK      only the rows that match. It needs perf's privileges, and micromamba.
PYTHON ?= /usr/bin/python3

.PHONY: runtimes
runtimes: $(BUILD)/bin/lock-report | $(BUILD)/found/runtimes
	@$(PYTHON) tests/runtimes/matrix.py $< $(BUILD)/runtimes '$(ROWS)'
