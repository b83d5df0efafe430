#!/bin/sh
# Checks and times the kernels of this bundle. It needs nvcc, and a GPU of
# compute capability 9.0 or later.
set -u
cd "$(dirname "$0")" || exit
PATH=${CUDA_HOME:-/usr/local/cuda}/bin:$PATH
command -v nvcc >/dev/null || {
  echo "nvcc is missing; set CUDA_HOME to a CUDA toolkit" >&2
  exit 1
}
command -v nvidia-smi >/dev/null && nvidia-smi -L

status=0
for object in *.cu.o; do
  program=${object%.o}.out
  printf '%-24s' "${object%.o}"
  nvcc --no-device-link "$object" -o "$program" && "./$program" && TIMED=1 "./$program" || status=1
done
# These are too small to time.
for object in *.untimed.o *.mlir.o; do
  program=${object%.o}.out
  printf '%-24s' "${object%.o}"
  case $object in
  *.mlir.o) nvcc --no-device-link "$object" ./*.c.o -lcuda -o "$program" ;;
  *) nvcc --no-device-link "$object" -o "$program" ;;
  esac && "./$program" && echo right || status=1
done
[ $status -eq 0 ] && echo "All derivatives are right." || echo "Some programs failed." >&2
exit $status
