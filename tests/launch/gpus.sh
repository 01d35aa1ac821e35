#!/bin/bash
# Ranks go to the package of their GPU. The GPUs are the driver's double, in a made-up machine.
set -euo pipefail

doubles=$ROTA_BUILD/tests/cuda/doubles/.libs
[[ -e $doubles/libcuda.so.1 ]] || { echo 'built without CUDA' && exit 77; }
[[ $(taskset -c 0,1 nproc 2> /dev/null) == 2 ]] || { echo 'needs CPUs 0 and 1' && exit 77; }

# package INDEX BUS: one CPU, and the GPU on that bus.
package() {
	local set=0x$((1 << $1))
	local sets="cpuset='$set' complete_cpuset='$set' nodeset='$set' complete_nodeset='$set'"
	echo "<object type='Package' os_index='$1' $sets>
		<object type='NUMANode' os_index='$1' $sets/>
		<object type='PU' os_index='$1' $sets/>
		<object type='PCIDev' pci_busid='0000:$2:00.0' pci_type='0302 [10de:0000] [0000:0000] 00'/>
		</object>"
}

HWLOC_XMLFILE=$(mktemp)
trap 'rm "$HWLOC_XMLFILE"' EXIT
tr "'" '"' > "$HWLOC_XMLFILE" << END
<topology version='2.0'>
<object type='Machine' os_index='0' cpuset='0x3' complete_cpuset='0x3' allowed_cpuset='0x3' \
nodeset='0x3' complete_nodeset='0x3' allowed_nodeset='0x3'>
$(package 0 a1) $(package 1 a0)
</object>
</topology>
END
export HWLOC_XMLFILE LD_LIBRARY_PATH=$doubles ROTA_DOUBLE_GPUS=2
unset CUDA_VISIBLE_DEVICES

taskset -c 0,1 "$ROTA_PROGRAM" launch -n gpu true 2>&1 | diff - <(
	echo 'rota launch: rank 0 on CPUs 1, NUMA node 1, near GPU:0'
	echo 'rota launch: rank 1 on CPUs 0, NUMA node 0, near GPU:1'
)

# With more ranks than GPUs, they are not taken to use any.
[[ $(taskset -c 0,1 "$ROTA_PROGRAM" launch -n 3 true 2>&1) == *'rank 2 on CPUs '?' (shared), NUMA node '? ]]
