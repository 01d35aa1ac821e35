dist_man_MANS = docs/man/rota.1
EXTRA_DIST += docs/examples/client.c docs/examples/ranks.c
EXTRA_DIST += docs/examples/plugin/softmax.c docs/examples/plugin/softmax.yaml

# Each command's page is made from its --help, so only where the program can be run.
dist_man_MANS += docs/man/librota.3
EXTRA_DIST += docs/man/from-help.awk
if !CROSS_COMPILING
command_pages = docs/man/rota-bench.1 docs/man/rota-launch.1 docs/man/rota-plan.1 \
	docs/man/rota-run.1 docs/man/rota-serve.1 docs/man/rota-status.1 docs/man/rota-topo.1 \
	docs/man/rota-trace.1
man_MANS = $(command_pages)
CLEANFILES += $(command_pages)

$(command_pages): tools/rota$(EXEEXT) docs/man/from-help.awk
	$(AM_V_GEN)$(MKDIR_P) docs/man && command=$$(basename $@ .1) && command=$${command#rota-} && \
		summary=$$(tools/rota --help | sed -n "s/^  $$command  *//p") && \
		tools/rota $$command --help | $(AWK) -v command=$$command -v summary="$$summary" \
			-f $(top_srcdir)/docs/man/from-help.awk > $@.new && mv $@.new $@
endif
