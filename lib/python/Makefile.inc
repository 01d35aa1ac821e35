python_sources = \
	lib/python/rota/__init__.py \
	lib/python/rota/__main__.py \
	lib/python/rota/_client.py \
	lib/python/rota/_constants.py \
	lib/python/rota/_convert.py \
	lib/python/rota/_describe.py \
	lib/python/rota/_errors.py \
	lib/python/rota/_failure.py \
	lib/python/rota/_graph.py \
	lib/python/rota/_job.py \
	lib/python/rota/_later.py \
	lib/python/rota/_rank.py \
	lib/python/rota/_rota.pyi \
	lib/python/rota/_runner.py \
	lib/python/rota/_signature.py \
	lib/python/rota/_source.py \
	lib/python/rota/_stage.py \
	lib/python/rota/_tensor.py \
	lib/python/rota/_watcher.py \
	lib/python/rota/_worker.py \
	lib/python/rota/py.typed \
	lib/python/rota/torch/__init__.py \
	lib/python/rota/torch/_channel.py \
	lib/python/rota/torch/_connection.py \
	lib/python/rota/torch/_group.py \
	lib/python/rota/torch/_work.py
EXTRA_DIST += $(python_sources) lib/python/build_backend.py pyproject.toml

if HAVE_PYTHON
# pip installs it, not make. Without -rpath, libtool would build no shared object.
noinst_LTLIBRARIES += lib/python/_rota.la
lib_python__rota_la_CPPFLAGS = $(AM_CPPFLAGS) $(PYTHON_CPPFLAGS)
lib_python__rota_la_LDFLAGS = -module -avoid-version -rpath $(libdir) \
	-export-symbols-regex '^PyInit__rota$$'
lib_python__rota_la_LIBADD = libcore.la
lib_python__rota_la_SOURCES = \
	lib/python/extension/batch.c lib/python/extension/batch.h \
	lib/python/extension/binding.h \
	lib/python/extension/client.c \
	lib/python/extension/dlpack.h \
	lib/python/extension/dtype.c lib/python/extension/dtype.h \
	lib/python/extension/export.c \
	lib/python/extension/group.c \
	lib/python/extension/handle.c lib/python/extension/handle.h \
	lib/python/extension/job.c \
	lib/python/extension/module.c \
	lib/python/extension/operation.c lib/python/extension/operation.h \
	lib/python/extension/rank.c \
	lib/python/extension/request.c \
	lib/python/extension/tensor.c lib/python/extension/tensor.h \
	lib/python/extension/view.c lib/python/extension/view.h \
	lib/python/extension/worker.c

# The package as a wheel has it. With lib/python/site in PYTHONPATH, it can be imported.
python_package = lib/python/site/rota
all-local: lib/python/site/complete

lib/python/site/complete: $(python_sources) lib/python/_rota.la tools/rota$(EXEEXT) \
		$(dist_pkglibexec_SCRIPTS)
	$(AM_V_GEN)rm -rf $(python_package)
	$(AM_V_at)$(MKDIR_P) $(python_package)/bin/bench/peers $(python_package)/torch
	$(AM_V_at)for file in $(python_sources); do \
		cp "$(top_srcdir)/$$file" "$(python_package)/$${file#lib/python/rota/}" || exit; \
	done
	$(AM_V_at)cp lib/python/.libs/_rota.so $(python_package)/_rota.abi3.so
	$(AM_V_at)cp tools/rota$(EXEEXT) $(python_package)/bin/rota
	$(AM_V_at)cp $(top_srcdir)/tools/bench/peers/*.py $(python_package)/bin/bench/peers
	$(AM_V_at)touch $@

clean-local:
	rm -rf lib/python/site
endif
