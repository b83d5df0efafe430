"""How to build with Debian's two MPI libraries, and start ranks on this machine alone."""

import shlex
import shutil
import subprocess
from dataclasses import dataclass


@dataclass(frozen=True)
class Library:
    name: str
    # Keep to shared memory and loopback, and let there be more ranks than cores.
    options: str

    def is_installed(self) -> bool:
        return all(shutil.which(f"{tool}.{self.name}") for tool in ("mpicc", "mpirun"))

    def flags(self, fortran: bool = False) -> list[str]:
        """Those of the library's own compiler wrapper that any compiler takes."""
        wrapper = f"{'mpif90' if fortran else 'mpicc'}.{self.name}"
        shown = subprocess.run([wrapper, "-show"], capture_output=True, text=True, check=True)
        flags = [flag for flag in shlex.split(shown.stdout) if flag[:2] in ("-I", "-L", "-l")]
        if not fortran:
            return ["-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX", *flags]
        # The modules and their libraries are gfortran's.
        includes = [flag for flag in self.flags() if flag.startswith("-I")]
        return [*includes, *(f for f in flags if f[:2] != "-I" and "usempi" not in f)]

    def launcher(self, ranks: int) -> list[str]:
        options = self.options.format(ranks=ranks).split()
        return [f"mpirun.{self.name}", *options, "-n", str(ranks)]


OPEN_MPI = Library(
    "openmpi",
    "--allow-run-as-root --oversubscribe --bind-to none --host localhost:{ranks} "
    "--mca pml ob1 --mca btl self,vader --mca btl_vader_single_copy_mechanism none "
    "--mca osc ^ucx --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1",
)
MPICH = Library("mpich", "-launcher fork -hosts 127.0.0.1 -iface lo -genv UCX_TLS self,posix")
LIBRARIES = {library.name: library for library in (OPEN_MPI, MPICH)}
