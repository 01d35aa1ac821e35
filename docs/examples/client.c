/* Starts halves.yaml on its two workers, and sends them one request. */
#include <stdio.h>

#include <rota/rota.h>

int main(int argc, char **argv)
{
	const struct rota_tensor x = { (float[]){ 1, 2 },
				       2 * sizeof(float),
				       { ROTA_FLOAT32, 2, { 1, 2 } } };
	struct rota_graph *graph = NULL;
	struct rota_job_options options = { sizeof(options), .graph_count = 1 };
	struct rota_job *job = NULL;
	struct rota_client *client = NULL;
	struct rota_model *model;
	struct rota_request *request;
	struct rota_error err;

	options.graphs = (const struct rota_graph *const *)&graph;

	int failed = rota_graph_load(argc > 1 ? argv[1] : "halves.yaml", &graph, &err) ||
		     rota_job_start(&options, &job, &err) ||
		     rota_client_open(rota_job_name(job), &client, &err) ||
		     rota_client_model(client, "halves", &model, &err) ||
		     rota_request_new(model, &request, &err) ||
		     rota_request_copy_input(request, 0, &x, &err) ||
		     rota_request_submit(request, &err) || rota_request_wait(request, 0, &err);

	if (failed) {
		fprintf(stderr, "%s: %s\n", rota_code_name(err.code), err.message);
	} else {
		const float *y = rota_request_output(request, 0)->data;

		printf("y = [%g, %g]\n", y[0], y[1]);
	}
	rota_client_close(client);
	rota_job_stop(job);
	rota_graph_free(graph);
	return failed;
}
