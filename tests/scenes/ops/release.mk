# Four quick checksums, then one archive that the four last steps all need.
parts := 1 2 3 4
all: $(parts:%=publish-%)
sum-%: ; md5sum /var/tmp/www/page
archive: $(parts:%=sum-%) ; xz -T1 -6 -c /var/tmp/www/text >/tmp/release.xz
publish-%: archive ; cp /tmp/release.xz /tmp/mirror-$*
