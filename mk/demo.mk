# A report and a flame graph, of bundled real captures.
DEMO_CAPTURES := testdata/captures
DEMO_INCIDENTS := testdata/incidents
DEMO_THREADS := backend|client|disk-reader|hog-a|holder|sleeper|waiter

.PHONY: demo
demo: all $(BUILD)/demo.svg
	$(BUILD)/bin/trace-report --kallsyms $(DEMO_INCIDENTS)/kallsyms --symfs $(DEMO_INCIDENTS)/symfs \
		$(DEMO_INCIDENTS)/flock.data
	@echo
	@echo "Open $(abspath $(BUILD)/demo.svg) in a browser. The commands are in $(BUILD)/bin."

# -q, because the recording machine's C library is not bundled.
$(BUILD)/demo.folded: $(DEMO_CAPTURES)/waits.data $(BUILD)/bin/offcpu-fold
	$(BUILD)/bin/offcpu-fold --kallsyms $(DEMO_CAPTURES)/kallsyms --symfs $(DEMO_CAPTURES)/symfs \
		-q --comm '$(DEMO_THREADS)' $< > $@

$(BUILD)/demo.svg: $(BUILD)/demo.folded $(BUILD)/bin/flamesvg
	$(BUILD)/bin/flamesvg --title 'Time off CPU' $< > $@
