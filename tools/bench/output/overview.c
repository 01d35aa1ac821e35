/* The picture that opens the report, and that --svg writes alone. */
#include <string.h>

#include "tools/bench/output/chart.h"
#include "tools/bench/output/formats.h"

enum {
	WIDTH = 820,
	LEFT = 250,
	RIGHT = WIDTH - 170,
	TOP = 38,
	LINE = 24,
	FOOT = 52,
};

static bool is_shown(const struct bench_results *results, size_t index)
{
	const struct bench_row *row = &results->items[index];
	const struct bench_axis times = { .scale = BENCH_SCALE_TIME };

	for (size_t i = 0; i < index; i++)
		if (strcmp(results->items[i].name, row->name) == 0)
			return false;
	return bench_axis_can_show(&times, row->rota.ns[BENCH_P50]) &&
	       bench_axis_can_show(&times, row->best_peer.ns[BENCH_P50]);
}

static double x_of(const struct bench_axis *axis, double ns)
{
	return LEFT + bench_axis_position(axis, ns) * (RIGHT - LEFT);
}

/* Its label is on the side away from the other dot. */
static void print_dot(FILE *stream, unsigned ink, double x, double y, bool on_left,
		      const char *label)
{
	fprintf(stream, "<g class='ink%u'><circle cx='%.1f' cy='%.1f' r='4.5'/></g>", ink, x, y);
	bench_print_label(stream, "value", x + (on_left ? -9 : 9), y, on_left ? "end" : "start",
			  label);
}

static void print_line(FILE *stream, const struct bench_axis *axis, const struct bench_row *row,
		       double y)
{
	const double rota_ns = row->rota.ns[BENCH_P50];
	const double rota = x_of(axis, rota_ns), peer = x_of(axis, row->best_peer.ns[BENCH_P50]);

	bench_print_label(stream, "label", 16, y, "start", bench_row_title(row).text);
	fprintf(stream, "<path class='gap' d='M%.1f %.1fH%.1f'/>", rota, y, peer);
	print_dot(stream, BENCH_INK_OTHERS, peer, y, peer < rota,
		  bench_figure_text(&row->best_peer).text);
	print_dot(stream, BENCH_INK_ROTA, rota, y, rota <= peer, bench_time_text(rota_ns).text);
	bench_print_label(stream, row->speedup < 1 ? "ratio behind" : "ratio", WIDTH - 16, y, "end",
			  bench_number_text(row->speedup, "x").text);
}

static void print_frame(FILE *stream, const struct bench_axis *axis,
			const struct bench_machine *machine, int bottom)
{
	const double heading = TOP - 18;

	bench_print_label(stream, "tick", 16, heading, "start", "Median time; less is better");
	print_dot(stream, BENCH_INK_ROTA, LEFT + 4, heading, false, "rota");
	print_dot(stream, BENCH_INK_OTHERS, LEFT + 64, heading, false, "the best peer");
	bench_print_label(stream, "tick", WIDTH - 16, heading, "end", "Speedup");
	for (size_t i = 0; i < axis->tick_count; i++) {
		const double x = x_of(axis, axis->ticks[i]);

		fprintf(stream, "<path class='grid' d='M%.1f %dV%d'/>", x, TOP, bottom);
		bench_print_label(stream, "tick", x, bottom + 12, "middle",
				  bench_axis_tick_text(axis, axis->ticks[i]).text);
	}
	bench_print_label(stream, "tick", 16, bottom + 34, "start", machine->facts[BENCH_CPU]);
	bench_print_label(stream, "tick", WIDTH - 16, bottom + 34, "end",
			  machine->facts[BENCH_CPUS_USED]);
}

void bench_print_overview(FILE *stream, const struct bench_results *results, bool standalone)
{
	struct bench_axis axis = { .scale = BENCH_SCALE_TIME };
	int lines = 0;

	for (size_t i = 0; i < results->count; i++) {
		if (!is_shown(results, i))
			continue;
		bench_axis_cover(&axis, results->items[i].rota.ns[BENCH_P50]);
		bench_axis_cover(&axis, results->items[i].best_peer.ns[BENCH_P50]);
		lines++;
	}
	bench_axis_finish(&axis);

	const int bottom = TOP + LINE * ROTA_GREATER(lines, 1);
	const int height = bottom + FOOT;

	fprintf(stream,
		"<svg xmlns='http://www.w3.org/2000/svg' role='img' width='%d' height='%d' "
		"viewBox='0 0 %d %d'>\n",
		WIDTH, height, WIDTH, height);
	if (standalone)
		fprintf(stream, "<style>%s</style>\n<rect width='100%%' height='100%%' rx='8'/>\n",
			bench_chart_style);
	print_frame(stream, &axis, &results->machine, bottom);
	if (lines == 0)
		bench_print_label(stream, "label", 16, TOP + LINE / 2.0, "start",
				  "No peer was timed");
	for (size_t i = 0, line = 0; i < results->count; i++)
		if (is_shown(results, i))
			print_line(stream, &axis, &results->items[i],
				   TOP + LINE * ((double)line++ + 0.5));
	fputs("</svg>\n", stream);
}

static void print_svg(FILE *stream, const struct bench_results *results)
{
	bench_print_overview(stream, results, true);
}

const struct bench_format bench_svg_format = { .end = print_svg };
