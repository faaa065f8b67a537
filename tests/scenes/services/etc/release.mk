# Small assets are packed in parallel, then one big bundle, and only then can the rest go on.
assets := $(addprefix asset-,1 2 3 4)
sums := $(addprefix sum-,1 2 3 4)
all: $(sums)
$(assets):
	gzip -c /usr/bin/true >/tmp/$@.gz
bundle: $(assets)
	xz -T1 -k -c /tmp/payload >/tmp/bundle.xz
$(sums): bundle
	sha256sum /tmp/bundle.xz >/tmp/$@
