# A deployment: small bundles in parallel, then one archive that every host's release needs.
bundles := home product cart account
hosts := web1 web2 web3 web4

all: $(hosts)
$(hosts): archive
	@sha1sum /tmp/archive.xz >/tmp/$@.sum
archive: $(bundles)
	@head -c 1500000 /usr/bin/perl | xz -T1 >/tmp/archive.xz
$(bundles):
	@gzip </opt/kit/scenes.plan >/tmp/$@.gz
