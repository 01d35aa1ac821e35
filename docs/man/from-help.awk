# Turns the output of "rota COMMAND --help" into that command's man page, so the two cannot differ.
# Set command, and summary.

function escaped(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	return "\\&" text
}

function begin(heading) {
	if (section != heading)
		print ".SH " heading
	section = heading
}

BEGIN {
	print ".TH ROTA\\-" toupper(command) " 1 \"\" rota \"User Commands\""
	print ".SH NAME\nrota\\-" command " \\- " tolower(substr(summary, 1, 1)) substr(summary, 2)
	print ".SH SYNOPSIS\n.nf"
	section = "SYNOPSIS"
}

section == "SYNOPSIS" {
	if ($0 != "") {
		print escaped(substr($0, length("Usage: ") + 1))
		next
	}
	print ".fi"
	begin("DESCRIPTION")
	next
}

$0 == "" {
	after_gap = 1
	next
}

# The words about an option follow two spaces, or one if it fills its column.
/^  -/ {
	begin("OPTIONS")
	line = substr($0, 3)
	if (!match(line, /  +| [A-Z][a-z]/))
		RSTART = length(line) + 1
	words = substr(line, RSTART)
	sub(/^ +/, "", words)
	print ".TP\n\\fB" escaped(substr(line, 1, RSTART - 1)) "\\fP"
	if (words != "")
		print escaped(words)
	after_gap = 0
	next
}

{
	if (after_gap)
		print ".PP"
	after_gap = 0
	sub(/^ +/, "")
	print escaped($0)
}

END {
	print ".SH SEE ALSO\n.BR rota (1)"
}
