# A report and a flame graph, of bundled real captures.
DEMO_CAPTURES := testdata/captures
DEMO_INCIDENTS := testdata/incidents
DEMO_THREADS := backend|client|disk-reader|hog-a|holder|sleeper|waiter

.PHONY: demo
demo: all $(BUILD)/demo.svg $(BUILD)/demo-symfs/libc.so.6
	$(BUILD)/bin/trace-report --kallsyms $(DEMO_INCIDENTS)/kallsyms --symfs $(BUILD)/demo-symfs \
		$(DEMO_INCIDENTS)/flock.data
	@echo
	@echo "Open $(abspath $(BUILD)/demo.svg) in a browser. The commands are in $(BUILD)/bin."

# The program, and a stand-in that names the functions of the recording machine's C library.
$(BUILD)/demo-symfs/libc.so.6: $(DEMO_INCIDENTS)/libc-names.gz
	@mkdir -p $(@D)
	cp $(DEMO_INCIDENTS)/symfs/opt/bin/incidents $(@D)
	gzip -dc $< > $@

# -q, because the recording machine's C library is not bundled.
$(BUILD)/demo.folded: $(DEMO_CAPTURES)/waits.data $(BUILD)/bin/offcpu-fold
	$(BUILD)/bin/offcpu-fold --kallsyms $(DEMO_CAPTURES)/kallsyms --symfs $(DEMO_CAPTURES)/symfs \
		-q --comm '$(DEMO_THREADS)' $< > $@

$(BUILD)/demo.svg: $(BUILD)/demo.folded $(BUILD)/bin/flamesvg
	$(BUILD)/bin/flamesvg --title 'Time off CPU' $< > $@
