#include "tools/command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static char title[32] = "rota";

void rota_command_begin(const char *name)
{
	snprintf(title, sizeof(title), "rota %s", name);
}

int rota_command_end(int status)
{
	/* An earlier write may have failed, and its errno is gone by now. */
	errno = EIO;
	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	fprintf(stderr, "%s: cannot write to standard output: %s\n", title, strerror(errno));
	return status ? status : ROTA_EXIT_FAILED;
}

static bool blames_input(enum rota_code code)
{
	return code == ROTA_INVALID_ARGUMENT || code == ROTA_NOT_FOUND ||
	       code == ROTA_ALREADY_EXISTS || code == ROTA_PERMISSION_DENIED;
}

/* Editors jump to "file:line:" only at the start of a line. */
static bool begins_with_location(const char *message)
{
	const char *colon = strchr(message, ':');
	size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;

	return digits > 0 && colon[1 + digits] == ':';
}

int rota_command_report(const struct rota_error *err)
{
	if (!blames_input(err->code)) {
		fprintf(stderr, "%s: %s: %s\n", title, rota_code_name((int)err->code),
			err->message);
		return ROTA_EXIT_FAILED;
	}
	if (begins_with_location(err->message))
		fprintf(stderr, "%s\n", err->message);
	else
		fprintf(stderr, "%s: %s\n", title, err->message);
	return ROTA_EXIT_USAGE;
}

int rota_command_report_as(int status, const struct rota_error *err)
{
	rota_command_report(err);
	return err->code == ROTA_RESOURCE_EXHAUSTED ? ROTA_EXIT_FAILED : status;
}

static void point_to_help(void)
{
	fprintf(stderr, "Try '%s --help'.\n", title);
}

int rota_command_misuse(const char *format, ...)
{
	va_list arguments;

	fprintf(stderr, "%s: ", title);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	point_to_help();
	return ROTA_EXIT_USAGE;
}

int rota_command_option(int argc, char **argv, const char *letters, const struct option *options)
{
	char *name = argv[0];
	int option;

	/* getopt_long() starts its messages with argv[0]. */
	argv[0] = title;
	option = getopt_long(argc, argv, letters, options, NULL);
	argv[0] = name;
	if (option == '?')
		point_to_help();
	return option;
}
