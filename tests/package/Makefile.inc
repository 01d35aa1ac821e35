package_tests = tests/package/headers.sh tests/package/readme.sh tests/package/usage.sh
package_tests += tests/package/completion.sh
TESTS += $(package_tests)
EXTRA_DIST += $(package_tests) tests/package/exports.sh tests/package/installed.c
CLEANFILES += tests/package/installed tests/package/client tests/package/ranks
CLEANFILES += tests/package/softmax.so tests/package/softmax.yaml

# As a user would, from nothing but the installed rota.pc.
user_compile = $(CC) -std=c99 $(CHECKING_FLAGS) -o
user_flags = $$(PKG_CONFIG_PATH='$(pkgconfigdir)' $(PKG_CONFIG) --cflags --libs rota)
user_run = LD_LIBRARY_PATH='$(libdir)'

installcheck-local:
	$(MKDIR_P) tests/package
	$(user_compile) tests/package/installed $(top_srcdir)/tests/package/installed.c $(user_flags)
	$(user_run) tests/package/installed $(VERSION)
	$(user_compile) tests/package/client $(top_srcdir)/docs/examples/client.c $(user_flags)
	test "$$($(user_run) tests/package/client $(top_srcdir)/docs/examples/halves.yaml)" = 'y = [5, 4]'
	$(user_compile) tests/package/ranks $(top_srcdir)/docs/examples/ranks.c $(user_flags)
	test "$$($(user_run) '$(bindir)/rota' launch -n 3 tests/package/ranks | grep -c 'sum is 3')" = 3
	$(user_compile) tests/package/softmax.so -shared -fPIC \
		$(top_srcdir)/docs/examples/plugin/softmax.c $(user_flags) -lm
	cat $(top_srcdir)/docs/examples/plugin/softmax.yaml > tests/package/softmax.yaml
	'$(bindir)/rota' run tests/package/softmax.yaml --input scores='[[1, 1], [0, 200]]' | \
		grep -F '[[0.5, 0.5], [0.0, 1.0]]'
	test "$$('$(bindir)/rota' --version)" = 'rota $(VERSION)'
