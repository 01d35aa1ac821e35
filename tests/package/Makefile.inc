package_tests = tests/package/headers.sh tests/package/readme.sh tests/package/usage.sh
package_tests += tests/package/completion.sh tests/package/layers.sh
TESTS += $(package_tests)
EXTRA_DIST += $(package_tests) tests/package/exports.sh tests/package/installed.c
EXTRA_DIST += tests/package/manual.py
CLEANFILES += tests/package/installed tests/package/ranks

# As a user would, from nothing but the installed rota.pc.
user_compile = $(CC) -std=c99 $(CHECKING_FLAGS) -o
user_flags = $$(PKG_CONFIG_PATH='$(pkgconfigdir)' $(PKG_CONFIG) --cflags --libs rota)
user_run = LD_LIBRARY_PATH='$(libdir)'

installcheck-local:
	$(MKDIR_P) tests/package
	$(user_compile) tests/package/installed $(top_srcdir)/tests/package/installed.c $(user_flags)
	$(user_run) tests/package/installed $(VERSION)
	$(user_compile) tests/package/ranks $(top_srcdir)/docs/examples/ranks.c $(user_flags)
	test "$$($(user_run) '$(bindir)/rota' launch -n 3 tests/package/ranks | grep -c 'sum is 3')" = 3
	PATH='$(bindir)':$$PATH PKG_CONFIG_PATH='$(pkgconfigdir)' $(user_run) \
		PYTHONPATH='$(abs_top_builddir)/lib/python/site' PYTHONDONTWRITEBYTECODE=1 \
		$${PYTHON:-python3} $(top_srcdir)/tests/package/manual.py $(top_srcdir)
	test "$$('$(bindir)/rota' --version)" = 'rota $(VERSION)'
