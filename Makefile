# make            the commands, in build/bin
# make demo       a flame graph of a bundled capture
# make test       all tests; `make check` adds the linters and the sanitizers
# make deps       install what the build needs; `make test-deps` what the checks need
VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

LIBRARIES := libtracecmd libtraceevent libdw libelf libzstd libxml-2.0 json-c libarchive zlib
WARNINGS := -Wall -Wextra -Wno-unused-parameter -Wshadow -Wvla -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes $(if $(WERROR),-Werror)
library_flags := $(shell $(PKG_CONFIG) --cflags $(LIBRARIES) 2>/dev/null)
PROJECT_FLAGS := -std=gnu11 -D_GNU_SOURCE -DOFFCPU_VERSION='"$(VERSION)"' -pthread -Iinclude \
	$(patsubst -I%,-isystem %,$(library_flags)) $(WARNINGS)
PROJECT_LIBS := -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(LIBRARIES) 2>/dev/null) \
	-liberty -lcsv -lm -pthread

COMMANDS := $(basename $(notdir $(wildcard cmd/*.c)))
PROGRAMS := $(COMMANDS:%=$(BUILD)/bin/%)
LIBRARY_SOURCES := $(sort $(shell find cmd/common libanalyze parsers render -name '*.c'))
LIBRARY_OBJECTS := $(LIBRARY_SOURCES:%.c=$(BUILD)/obj/%.o)
LIBRARY := $(BUILD)/liboffcpu.a

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(PROGRAMS)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) $(OBJECT_FLAGS) -MMD -MP -c $< -o $@

# The compiler does not list embedded files among an object's dependencies.
$(filter $(BUILD)/obj/render/%,$(LIBRARY_OBJECTS)): $(shell find render -name '*.js' -o -name '*.css')

$(LIBRARY): $(LIBRARY_OBJECTS)
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/bin/%: $(BUILD)/obj/cmd/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(PROJECT_LIBS) $(LDLIBS) -o $@

clean:
	$(RM) -r $(BUILD)

include $(sort $(wildcard mk/*.mk))
-include $(shell find $(BUILD)/obj $(BUILD)/tidy -name '*.d' 2>/dev/null)
