/* rota serve, in a build without it. */
#include <stdio.h>

#include "tools/command.h"

int rota_serve_main(int argc, char **argv)
{
	(void)argc;
	(void)argv;
	fputs("rota serve: this build has no server, which needs llhttp and zlib; tools/setup "
	      "installs them\n",
	      stderr);
	return ROTA_EXIT_FAILED;
}
