/* Usage: http-load PORT json|binary|burst. The client that rota is timed with, for a peer. */
#include "tools/bench/http_load.h"

#include <stdlib.h>

#include "tools/bench/serve.h"

int main(int argc, char **argv)
{
	if (argc != 3)
		return bench_give_up("expected a port, and json, binary or burst");
	return bench_serve_http((int)strtol(argv[1], NULL, 10), argv[2]);
}
