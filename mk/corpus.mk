# make corpus CORPUS=DIR    checks real captures that are kept outside the project;
#                           docs/captures.md gives the layout of DIR
.PHONY: corpus

corpus: $(PROGRAMS)
	$(if $(CORPUS),,$(error name the folder: make corpus CORPUS=DIR))
	OFFCPU_BUILD=$(abspath $(BUILD)) OFFCPU_CORPUS=$(abspath $(CORPUS)) \
		$(PYTEST) $(PYTEST_JOBS:loadfile=load) $(or $(TESTS),tests/corpus)
