# Installing and packaging. DESTDIR is honoured.
PREFIX ?= /usr/local

.PHONY: install package check-fresh-debian
install: all
	@umask 022 && cmake --install $(BUILD) --prefix "$(PREFIX)" >/dev/null
	@echo "Installed $(DESTDIR)$(PREFIX)/bin/quern"

package: all
	@scripts/install-packages package
	@packaging/make-deb $(BUILD)

# Needs root and a Debian mirror, and takes some minutes.
check-fresh-debian:
	@scripts/install-packages fresh-debian
	packaging/check-fresh-debian
