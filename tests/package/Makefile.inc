package_tests = tests/package/headers.sh tests/package/usage.sh
TESTS += $(package_tests)
EXTRA_DIST += $(package_tests) tests/package/exports.sh tests/package/installed.c
CLEANFILES += tests/package/installed

# Builds a program as a user would, from nothing but the installed rota.pc.
installcheck-local:
	$(MKDIR_P) tests/package
	$(CC) -std=c99 $(CHECKING_FLAGS) -o tests/package/installed \
		$(top_srcdir)/tests/package/installed.c \
		$$(PKG_CONFIG_PATH='$(pkgconfigdir)' $(PKG_CONFIG) --cflags --libs rota)
	LD_LIBRARY_PATH='$(libdir)' tests/package/installed $(VERSION)
	test "$$('$(bindir)/rota' --version)" = 'rota $(VERSION)'
