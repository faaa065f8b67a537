# Four extracts go into one archive, for which the four deliveries wait.
regions = north south east west

all: $(regions:%=%.sent)
%.csv:
	seq -f '%g,$*,meter,42.5' 25000 >$@
archive.xz: $(regions:%=%.csv)
	cat $^ >archive && xz -T1 archive
%.sent: archive.xz
	cp $< $@
