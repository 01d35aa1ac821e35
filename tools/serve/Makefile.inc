if HAVE_HTTP
noinst_LTLIBRARIES += tools/serve/libserve.la
tools_serve_libserve_la_CPPFLAGS = $(AM_CPPFLAGS) $(LLHTTP_CFLAGS)
tools_serve_libserve_la_LIBADD = $(LLHTTP_LIBS)
tools_serve_libserve_la_SOURCES = \
	tools/serve/answer.c \
	tools/serve/body.c tools/serve/body.h \
	tools/serve/call.c tools/serve/call.h \
	tools/serve/describe.c tools/serve/describe.h \
	tools/serve/generate.c \
	tools/serve/http/address.c \
	tools/serve/http/connection.c tools/serve/http/connection.h \
	tools/serve/http/http.h \
	tools/serve/http/request.c \
	tools/serve/http/response.c \
	tools/serve/http/server.c \
	tools/serve/infer.c \
	tools/serve/inputs.c \
	tools/serve/json.c tools/serve/json.h \
	tools/serve/json_text.c tools/serve/json_text.h \
	tools/serve/lists.c tools/serve/lists.h \
	tools/serve/metrics.c tools/serve/metrics.h \
	tools/serve/regions.c tools/serve/regions.h \
	tools/serve/routes.c tools/serve/routes.h \
	tools/serve/server.c tools/serve/server.h
tools_rota_SOURCES += tools/serve/command.c
tools_rota_LDADD += tools/serve/libserve.la

if BUILD_LLHTTP
noinst_LTLIBRARIES += tools/serve/libllhttp.la
tools_serve_libserve_la_LIBADD += tools/serve/libllhttp.la
# Strict, as later releases always are.
tools_serve_libllhttp_la_CPPFLAGS = $(LLHTTP_CFLAGS) -DLLHTTP_STRICT_MODE=1
tools_serve_libllhttp_la_CFLAGS = $(AM_CFLAGS) -w
llhttp_copies = tools/serve/llhttp_api.c tools/serve/llhttp_http.c tools/serve/llhttp_llhttp.c
nodist_tools_serve_libllhttp_la_SOURCES = $(llhttp_copies)
CLEANFILES += $(llhttp_copies)

$(llhttp_copies):
	$(AM_V_GEN)$(MKDIR_P) $(@D) && name=$(@F) && \
		echo "#include \"$(LLHTTP_SOURCES)/$${name#llhttp_}\"" > $@
endif
else
tools_rota_SOURCES += tools/serve/no_http.c
endif
