# Installing what is missing, and naming it when it still is. packaging/dependencies.txt lists it.
SETUP_GOALS := deps test-deps runtimes-deps fuzz-deps bench-deps package-deps
DEPENDENCIES = CC='$(CC)' CPPFLAGS='$(CPPFLAGS)' CFLAGS='$(CFLAGS)' LDFLAGS='$(LDFLAGS)' \
	PKG_CONFIG='$(PKG_CONFIG)' packaging/dependencies

.PHONY: $(SETUP_GOALS) setup
$(SETUP_GOALS):
	@:

# `make -j deps demo` must install first, and only then ask pkg-config for flags. Make does just that
# for an included file: it remakes the file before any goal, and then reads the makefiles again.
# It would do so in a dry run too.
wanted_setup := $(filter $(SETUP_GOALS),$(MAKECMDGOALS))
is_dry_run := $(findstring n,$(firstword -$(MAKEFLAGS)))
ifneq ($(wanted_setup),)
ifeq ($(MAKE_RESTARTS)$(is_dry_run),)
include $(BUILD)/setup.mk
$(BUILD)/setup.mk: setup
	@$(DEPENDENCIES) install build manual $(patsubst %-deps,%,$(filter-out deps,$(wanted_setup)))
	@mkdir -p $(@D) && touch $@
endif
endif

# An order-only prerequisite for whatever needs a group: $(BUILD)/found/manual
$(BUILD)/found/%:
	@$(DEPENDENCIES) check $* || \
		{ echo "  or just:         make $(if $(filter build manual,$*),,$*-)deps" >&2; exit 1; }
	@mkdir -p $(@D) && touch $@

$(LIBRARY_OBJECTS) $(COMMANDS:%=$(BUILD)/obj/cmd/%.o): | $(BUILD)/found/build
