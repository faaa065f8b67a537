# make fuzz         runs each libFuzzer target, tests/fuzz/NAME.c, for FUZZ_SECONDS
# make fuzz-NAME    runs one
#
# A failing input is left in build/fuzz/NAME/. Once it is fixed, move it to tests/fuzz/NAME/:
# the files there seed the fuzzer, and `make test` replays them with the ordinary compiler.
PYTHON ?= /usr/bin/python3
FUZZ_CC ?= clang
FUZZ_SECONDS ?= 60
FUZZ_OPTIONS ?= -max_len=16384 -timeout=10 -rss_limit_mb=1024

FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_BUILD := $(BUILD)/fuzz

.PHONY: fuzz fuzzers $(FUZZERS:%=fuzz-%)

fuzz: $(FUZZERS:%=fuzz-%)

fuzzers: | $(BUILD)/found/fuzz
	$(MAKE) $(FUZZERS:%=$(FUZZ_BUILD)/fuzzer/%) BUILD=$(FUZZ_BUILD) CC='$(FUZZ_CC)' \
		CFLAGS='-O1 -g $(SANITIZE) -fsanitize=fuzzer-no-link'

$(BUILD)/fuzzer/%: $(BUILD)/obj/tests/fuzz/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(PROJECT_LIBS) -o $@

# All targets get the same seeds; libFuzzer keeps those that reach new code.
$(FUZZ_BUILD)/seeds: $(wildcard tests/support/fuzz_seeds.py tests/support/synth/*.py)
	$(RM) -r $@
	PYTHONPATH=tests $(PYTHON) -m support.fuzz_seeds $@

$(FUZZERS:%=fuzz-%): fuzz-%: fuzzers $(FUZZ_BUILD)/seeds
	@mkdir -p $(FUZZ_BUILD)/$*/corpus
	$(FUZZ_BUILD)/fuzzer/$* -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$(FUZZ_BUILD)/$*/ \
		$(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) $(FUZZ_OPTIONS) \
		$(FUZZ_BUILD)/$*/corpus $(FUZZ_BUILD)/seeds $(wildcard tests/fuzz/$*/) testdata

$(BUILD)/replay/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/tests/support/fuzz_replay.o $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(PROJECT_LIBS) -o $@

test: $(FUZZERS:%=$(BUILD)/replay/%)
