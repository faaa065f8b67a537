# Man pages, from docs/man/*.scd. A line "@include NAME.inc" stands for that file.
MAN_PAGES := $(patsubst docs/man/%.scd,$(BUILD)/man/%,$(wildcard docs/man/*.scd))

.PHONY: man
man: $(MAN_PAGES)
test: $(MAN_PAGES)

$(BUILD)/man/%.scd: docs/man/%.scd $(wildcard docs/man/*.inc) packaging/expand-includes.awk
	@mkdir -p $(@D)
	@awk -v folder=docs/man -f packaging/expand-includes.awk $< > $@

$(MAN_PAGES): %: %.scd | $(BUILD)/found/manual
	scdoc < $< > $@
