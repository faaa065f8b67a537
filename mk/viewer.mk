# The linters of the flame graph viewer and the HTML report, and what the browser tests need.
NPM ?= npm
NODE_PACKAGES := node_modules/.package-lock.json

.PHONY: lint-viewer

$(NODE_PACKAGES): package.json package-lock.json
	@mkdir -p $(BUILD)
	@$(NPM) ci --ignore-scripts --no-audit --no-fund >$(BUILD)/npm.log 2>&1 || { \
		echo "npm could not install the viewer's test packages; see $(BUILD)/npm.log."; \
		echo "Run 'make test-deps' first, where the npm registry can be reached."; exit 1; } >&2
	@touch $@

test-deps test: $(NODE_PACKAGES)

lint: lint-viewer

lint-viewer: $(NODE_PACKAGES)
	node_modules/.bin/eslint --max-warnings 0
	node_modules/.bin/tsc --checkJs

# make bench-page REPORT=report.html
.PHONY: bench-page
bench-page: $(NODE_PACKAGES)
	@CHROMIUM=$$(command -v $${CHROMIUM:-chromium}) node tests/bench/page.mjs $(REPORT)
