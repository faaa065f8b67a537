# The main job, on a bundled real capture.
DEMO_CAPTURES := testdata/captures

.PHONY: demo
demo: all $(BUILD)/demo.svg
	@echo "Open $(abspath $(BUILD)/demo.svg) in a browser. The commands are in $(BUILD)/bin."

$(BUILD)/demo.folded: $(DEMO_CAPTURES)/waits.data $(BUILD)/bin/offcpu-fold
	$(BUILD)/bin/offcpu-fold --kallsyms $(DEMO_CAPTURES)/kallsyms --symfs $(DEMO_CAPTURES)/symfs \
		-u $< > $@

$(BUILD)/demo.svg: $(BUILD)/demo.folded $(BUILD)/bin/flamesvg
	$(BUILD)/bin/flamesvg $< > $@
