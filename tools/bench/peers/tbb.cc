// oneTBB's flow graph, on one thread, on graphs whose cost is all scheduling: peer chain|fan
#include <deque>
#include <string>
#include <vector>

#include <tbb/flow_graph.h>
#include <tbb/global_control.h>

extern "C" {
#include "tools/bench/rows/graph_sizes.h"
#include "tools/bench/touch.h"
}

namespace
{

using tbb::flow::continue_msg;

struct negations {
	tbb::flow::graph graph;
	std::vector<float> values;
	std::deque<tbb::flow::continue_node<continue_msg>> nodes;

	negations(int count, bool chained) : values(count)
	{
		for (int i = 0; i < count; i++) {
			int from = chained && i ? i - 1 : 0;

			nodes.emplace_back(graph, [this, i, from](continue_msg) {
				values[i] = -values[from];
			});
			if (i)
				make_edge(nodes[from], nodes[i]);
		}
	}
};

const char *run(const bench_call *call)
{
	auto *work = static_cast<negations *>(call->context);

	work->values.front() = bench_stamp(call, 0);
	work->nodes.front().try_put(continue_msg());
	work->graph.wait_for_all();
	return work->values.back() == bench_stamp(call, 0) ? nullptr : BENCH_WRONG_ANSWER;
}

} // namespace

int main(int argc, char **argv)
{
	const std::string name = argc == 2 ? argv[1] : "";

	if (name != "chain" && name != "fan")
		return bench_give_up("needs the argument chain or fan");

	tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);
	negations work(name == "chain" ? BENCH_CHAIN_NODES : BENCH_FAN_NODES, name == "chain");
	bench_server server = {};

	server.work = run;
	server.context = &work;
	return bench_serve(&server);
}
