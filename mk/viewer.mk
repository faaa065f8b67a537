# The flame graph viewer's linters, and the packages that they and the browser tests need.
NPM ?= npm
NODE_PACKAGES := node_modules/.package-lock.json

.PHONY: lint-viewer

$(NODE_PACKAGES): package.json package-lock.json
	$(NPM) ci --ignore-scripts --no-audit --no-fund
	@touch $@

test-deps test: $(NODE_PACKAGES)

lint: lint-viewer

lint-viewer: $(NODE_PACKAGES)
	node_modules/.bin/eslint --max-warnings 0
	node_modules/.bin/tsc --checkJs
