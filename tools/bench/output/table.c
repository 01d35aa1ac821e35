/* Rows as a table, for a terminal or in Markdown. */
#include <string.h>

#include "tools/bench/output/formats.h"
#include "tools/bench/output/text.h"

#define COLUMNS "%-18s %7s %8s %8s %8s %8s %8s  %-15s %-19s %-21s %7s %8s  %-6s  %s\n"

static void begin_table(FILE *stream, const struct bench_machine *machine)
{
	if (machine->facts[BENCH_CPU][0])
		fprintf(stream, "%s: %s\n%s on %s; %s\n\n", machine->facts[BENCH_CPU],
			machine->facts[BENCH_TOPOLOGY], machine->facts[BENCH_RELEASE],
			machine->facts[BENCH_CPUS_USED], machine->facts[BENCH_SYSTEM]);
	fprintf(stream, COLUMNS, "name", "at", "p50", "p99", "p99.9", "max", "CPU", "each mean of",
		"floor", "best peer", "speedup", "of limit", "result", "target");
}

static void print_row(FILE *stream, const struct bench_machine *machine,
		      const struct bench_row *row)
{
	const double *ns = row->rota.ns;

	(void)machine;
	fprintf(stream, COLUMNS, row->name, bench_point_text(&row->point).text,
		bench_time_text(ns[BENCH_P50]).text, bench_time_text(ns[BENCH_P99]).text,
		bench_time_text(ns[BENCH_P999]).text, bench_time_text(ns[BENCH_MAXIMUM]).text,
		bench_time_text(row->rota.cpu_ns).text, bench_sample_text(row).text,
		bench_figure_text(&row->floor).text, bench_figure_text(&row->best_peer).text,
		bench_number_text(row->speedup, "x").text,
		bench_number_text(row->of_limit, "").text, bench_verdict_words[row->verdict],
		row->target[0] ? row->target : "-");
}

const struct bench_format bench_table_format = { .begin = begin_table, .row = print_row };

static void begin_markdown(FILE *stream, const struct bench_machine *machine)
{
	for (size_t i = 0; i < BENCH_FACTS; i++) {
		bench_print_escaped(stream, machine->facts[i]);
		fputs(machine->facts[i][0] ? ".\n" : "", stream);
	}
	fputs("\n| Row | p50 | p99 | Floor | Best peer | Speedup | Of limit | Command |\n"
	      "|---|---|---|---|---|---|---|---|\n",
	      stream);
}

static void print_cell(FILE *stream, struct bench_text cell, const char *emphasis)
{
	fprintf(stream, "| %s", emphasis);
	bench_print_escaped(stream, strcmp(cell.text, "-") == 0 ? "" : cell.text);
	fprintf(stream, "%s ", emphasis);
}

static void print_markdown_row(FILE *stream, const struct bench_machine *machine,
			       const struct bench_row *row)
{
	/* Between backticks nothing can be escaped. */
	const bool plain = !strpbrk(row->command, "`|") && row->command[0];

	(void)machine;
	print_cell(stream, bench_row_title(row), "");
	print_cell(stream, bench_time_text(row->rota.ns[BENCH_P50]), "");
	print_cell(stream, bench_time_text(row->rota.ns[BENCH_P99]), "");
	print_cell(stream, bench_figure_text(&row->floor), "");
	print_cell(stream, bench_figure_text(&row->best_peer), "");
	print_cell(stream, bench_number_text(row->speedup, "x"), "");
	print_cell(stream, bench_number_text(row->of_limit, ""),
		   row->verdict == BENCH_MISSED && row->of_limit > 1 ? "**" : "");
	fputs(plain ? "| `" : "| ", stream);
	if (plain)
		fputs(row->command, stream);
	else
		bench_print_escaped(stream, row->command);
	fputs(plain ? "` |\n" : " |\n", stream);
}

const struct bench_format bench_markdown_format = { .begin = begin_markdown,
						    .row = print_markdown_row };
