# Programs through which tests use the library in ways that no command does.
DRIVERS := $(patsubst tests/drivers/%.c,$(BUILD)/drivers/%,$(wildcard tests/drivers/*.c))

$(BUILD)/drivers/%: $(BUILD)/obj/tests/drivers/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(PROJECT_LIBS) -o $@

test: $(DRIVERS)
