# Tests, sanitizers, linters and the formatter.
PYTEST ?= pytest-3
# A file's tests stay with one worker, so that what they share, such as a browser, starts once.
PYTEST_JOBS ?= --numprocesses auto --dist loadfile
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*.c))
SOURCE_FOLDERS := cmd include libanalyze parsers render tests
C_FILES = $(shell find $(SOURCE_FOLDERS) -name '*.[ch]')
SHELL_FILES = $(shell grep -rlIE '^\#!.*\b(ba)?sh$$' .ci packaging tests testdata)

.PHONY: check test test-runners test-sanitized test-threaded lint lint-format lint-scripts format

check: lint test-sanitized test-threaded test

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(PROJECT_LIBS) -lcmocka -o $@

# TESTS takes pytest's arguments: make test TESTS='-k convoy'
test: $(PROGRAMS) $(UNIT_TESTS)
	OFFCPU_BUILD=$(abspath $(BUILD)) $(PYTEST) $(PYTEST_JOBS) $(TESTS)

$(UNIT_TESTS:$(BUILD)/unit/%=$(BUILD)/obj/tests/unit/%.o): | test-runners
test-runners:
	@{ $(PYTEST) --help | grep -e --numprocesses && $(PKG_CONFIG) --exists cmocka; } >/dev/null || \
		{ echo "The tests need pytest, xdist and cmocka: run 'make test-deps' first." >&2; exit 1; }

# -g1 has the line numbers for a sanitizer's report, and compiles a quarter faster than -g.
test-sanitized:
	$(MAKE) test BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g1 $(SANITIZE)'

# Without address randomization, of which ThreadSanitizer tolerates less than new kernels apply.
THREADED := $(addprefix $(BUILD)/threaded/bin/,offcpu-fold thread-states trace-report request-report \
	trace-diff what-if flamesvg fold-filter)
test-threaded: | test-runners
	$(MAKE) $(THREADED) BUILD=$(BUILD)/threaded CFLAGS='-O1 -g1 -fsanitize=thread'
	OFFCPU_BUILD=$(abspath $(BUILD)/threaded) $$(setarch -R echo setarch -R) \
		$(PYTEST) tests/commands/test_threads.py

lint: lint-format lint-scripts $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

lint-format:
	clang-format --dry-run --Werror $(C_FILES)

lint-scripts:
	flake8 .
	shellcheck $(SHELL_FILES)

# clang-tidy drops the options that write dependencies, so the preprocessor lists them.
$(BUILD)/tidy/%.ok: %.c .clang-tidy
	@mkdir -p $(@D) && $(CC) $(PROJECT_FLAGS) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	clang-tidy --quiet $< -- $(PROJECT_FLAGS) -fno-caret-diagnostics
	@touch $@

format:
	clang-format -i $(C_FILES)
