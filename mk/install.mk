# Installing, the source archive and the Debian package.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/offcpu-tools
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
INSTALL ?= install

DOCUMENTS := $(wildcard README.md docs/*.md docs/*.svg docs/*.png docs/images/*)
RELEASE := offcpu-tools-$(VERSION)

# $(call in_folder,FOLDER,NAMES) quotes each path, since DESTDIR and PREFIX may hold spaces.
in_folder = $(foreach name,$2,"$(DESTDIR)$1/$(name)")

.PHONY: install uninstall dist deb

install: all man
	$(INSTALL) -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(PROGRAMS)
	$(INSTALL) -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" $(filter %.1,$(MAN_PAGES))
	$(INSTALL) -D -m 644 -t "$(DESTDIR)$(MANDIR)/man7" $(filter %.7,$(MAN_PAGES))
	$(INSTALL) -D -m 644 packaging/completion.bash "$(DESTDIR)$(COMPLETIONDIR)/offcpu-tools"
	for name in $(COMMANDS); do \
		ln -sf offcpu-tools "$(DESTDIR)$(COMPLETIONDIR)/$$name" || exit; done
	for name in $(DOCUMENTS); do \
		$(INSTALL) -D -m 644 $$name "$(DESTDIR)$(DOCDIR)/$$name" || exit; done

uninstall:
	$(RM) $(call in_folder,$(BINDIR),$(COMMANDS))
	$(RM) $(call in_folder,$(MANDIR)/man1,$(notdir $(filter %.1,$(MAN_PAGES))))
	$(RM) $(call in_folder,$(MANDIR)/man7,$(notdir $(filter %.7,$(MAN_PAGES))))
	$(RM) $(call in_folder,$(COMPLETIONDIR),offcpu-tools $(COMMANDS))
	$(RM) $(call in_folder,$(DOCDIR),$(DOCUMENTS))
	[ ! -d "$(DESTDIR)$(DOCDIR)" ] || find "$(DESTDIR)$(DOCDIR)" -type d -empty -delete

# Of the last commit.
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=$(RELEASE)/ --output=$(BUILD)/$(RELEASE).tar.gz HEAD

deb: all man
	$(RM) -r $(BUILD)/deb
	$(MAKE) install PREFIX=/usr DESTDIR="$(abspath $(BUILD)/deb/root)"
	packaging/build-deb $(VERSION) $(BUILD)/deb $(BUILD)
