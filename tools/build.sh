# What tools/demo and tools/test share. They run at the top of the source tree, and build in .build.
# shellcheck shell=bash

export MAKEFLAGS="${MAKEFLAGS:--j$(nproc)} --no-print-directory"

# configure_in FOLDER OPTION...: leaves a Makefile in .build/FOLDER, reusing one that is there.
configure_in() {
	local folder=.build/$1 source=../..
	shift
	mkdir -p .build || return
	if [[ -f config.status ]]; then
		# Autoconf builds nowhere else from a tree that was configured in place, so copy it.
		make -s distdir distdir=.build/source || return
		source=../source
	elif [[ ! -f configure || ! -f Makefile.in || configure.ac -nt configure ]]; then
		autoreconf --install || return
	fi
	[[ -f $folder/Makefile && $(cat "$folder/options") == "$source $*" ]] && return
	rm -rf "$folder" && mkdir "$folder" && echo "$source $*" > "$folder/options" &&
		(cd "$folder" && "$source/configure" --quiet "$@")
}
