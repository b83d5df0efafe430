// The binary interfaces of Open MPI and MPICH, without the headers of either.
//
// Note [Handles]
// A handle is a pointer in Open MPI and an int in MPICH. Both are passed in a
// whole register or stack slot, and a little-endian word starts with its int.
// So one declaration serves both libraries, and a weak symbol tells them apart.

#ifndef ENZYMEMLIR_MPI_LIBRARY_H
#define ENZYMEMLIR_MPI_LIBRARY_H

#include "../../../Transforms/Checkpoint/Runtime/Storage.h"

typedef uintptr_t Handle;

/// The larger of the two. Fortran's has the same layout as C's.
typedef struct {
  _Alignas(8) int words[6];
} Status;

#define WEAK __attribute__((weak))

extern char ompi_mpi_comm_world[] WEAK;

static inline bool isOpenMPI(void) { return ompi_mpi_comm_world != NULL; }
static inline int pick(int openMPI, int mpich) {
  return isOpenMPI() ? openMPI : mpich;
}

#define CONSTANT(name, openMPI, mpich)                                         \
  extern char openMPI[] WEAK;                                                  \
  static inline Handle name(void) {                                            \
    return isOpenMPI() ? (Handle)openMPI : mpich;                              \
  }

CONSTANT(worldComm, ompi_mpi_comm_world, 0x44000000)
CONSTANT(nullComm, ompi_mpi_comm_null, 0x04000000)
CONSTANT(nullRequest, ompi_request_null, 0x2c000000)
CONSTANT(packedType, ompi_mpi_packed, 0x4c00010f)
CONSTANT(floatType, ompi_mpi_float, 0x4c00040a)
CONSTANT(doubleType, ompi_mpi_double, 0x4c00080b)
CONSTANT(doubleIntType, ompi_mpi_double_int, 0x8c000001)
CONSTANT(maxOp, ompi_mpi_op_max, 0x58000001)
CONSTANT(minOp, ompi_mpi_op_min, 0x58000002)
CONSTANT(sumOp, ompi_mpi_op_sum, 0x58000003)
CONSTANT(productOp, ompi_mpi_op_prod, 0x58000004)
CONSTANT(minlocOp, ompi_mpi_op_minloc, 0x5800000b)
CONSTANT(maxlocOp, ompi_mpi_op_maxloc, 0x5800000c)

enum { anyTag = -1, undefined = -32766 };

static inline int anySource(void) { return pick(-1, -2); }
static inline int nullRank(void) { return pick(-2, -1); }
static inline int tagBoundKey(void) { return pick(0, 0x64400001); }
static inline int rowMajorOrder(void) { return pick(0, 56); }
static inline char *inPlace(void) { return (char *)(intptr_t)pick(1, -1); }
static inline void *noStatus(void) { return (void *)(intptr_t)pick(0, 1); }
static inline size_t handleBytes(void) { return pick(8, 4); }
static inline size_t statusBytes(void) { return pick(24, 20); }

static inline int sourceOf(const Status *s) { return s->words[pick(0, 2)]; }
static inline int tagOf(const Status *s) { return s->words[pick(1, 3)]; }
static inline int *errorOf(Status *s) { return &s->words[pick(2, 4)]; }

static inline Handle handleAt(const void *array, size_t index) {
  return isOpenMPI() ? ((const Handle *)array)[index]
                     : ((const uint32_t *)array)[index];
}

static inline void setHandle(void *array, size_t index, Handle handle) {
  if (isOpenMPI())
    ((Handle *)array)[index] = handle;
  else
    ((uint32_t *)array)[index] = (uint32_t)handle;
}

/// Fortran's special arguments are variables in common blocks.
extern char mpi_fortran_bottom_[] WEAK, mpi_fortran_in_place_[] WEAK,
    mpi_fortran_status_ignore_[] WEAK, mpi_fortran_statuses_ignore_[] WEAK,
    mpipriv1_[] WEAK, mpipriv2_[] WEAK;

static inline bool isSentinel(const void *address, const char *openMPI,
                              const char *mpich, size_t offset) {
  return (uintptr_t)address ==
         (isOpenMPI() ? (uintptr_t)openMPI : (uintptr_t)mpich + offset);
}

static inline char *bufferFromFortran(char *buffer) {
  if (isSentinel(buffer, mpi_fortran_bottom_, mpipriv1_, 0))
    return NULL;
  return isSentinel(buffer, mpi_fortran_in_place_, mpipriv1_, 4) ? inPlace()
                                                                 : buffer;
}

static inline bool isFortranNoStatus(const void *status) {
  return isSentinel(status, mpi_fortran_status_ignore_, mpipriv1_, 8) ||
         isSentinel(status, mpi_fortran_statuses_ignore_, mpipriv2_, 0);
}

/// In MPICH these are macros that change nothing.
Handle MPI_Comm_f2c(int) WEAK, MPI_Type_f2c(int) WEAK, MPI_Op_f2c(int) WEAK,
    MPI_Request_f2c(int) WEAK;
int MPI_Comm_c2f(Handle) WEAK, MPI_Request_c2f(Handle) WEAK;

#define FROM_FORTRAN(Kind, handle)                                             \
  (isOpenMPI() ? MPI_##Kind##_f2c(handle) : (uint32_t)(handle))
#define TO_FORTRAN(Kind, handle)                                               \
  (isOpenMPI() ? MPI_##Kind##_c2f(handle) : (int)(handle))

#define BUFFER void *, int, Handle
#define BLOCKS void *, const int *, const int *, Handle

int MPI_Get_library_version(char *, int *);
int MPI_Comm_get_attr(Handle, int, void *, int *);
int MPI_Comm_rank(Handle, int *), MPI_Comm_size(Handle, int *),
    MPI_Comm_remote_size(Handle, int *), MPI_Comm_test_inter(Handle, int *);
int MPI_Comm_free(Handle *), MPI_Type_free(Handle *),
    MPI_Request_free(Handle *), MPI_Cancel(Handle *);

int MPI_Type_size(Handle, int *), MPI_Type_get_name(Handle, char *, int *);
int MPI_Type_get_extent(Handle, int64_t *, int64_t *);
int MPI_Type_get_envelope(Handle, int *, int *, int *, int *);
int MPI_Type_get_contents(Handle, int, int, int, int *, int64_t *, void *);

int MPI_Isend(BUFFER, int, int, Handle, Handle *);
int MPI_Issend(BUFFER, int, int, Handle, Handle *);
int MPI_Ibsend(BUFFER, int, int, Handle, Handle *);
int MPI_Irecv(BUFFER, int, int, Handle, Handle *);
int MPI_Probe(int, int, Handle, Status *);
int MPI_Iprobe(int, int, Handle, int *, Status *);
int MPI_Wait(Handle *, Status *), MPI_Test(Handle *, int *, Status *);
int MPI_Waitall(int, void *, void *), MPI_Testall(int, void *, int *, void *);
int MPI_Waitany(int, void *, int *, void *);
int MPI_Testany(int, void *, int *, int *, void *);
int MPI_Waitsome(int, void *, int *, int *, void *);
int MPI_Testsome(int, void *, int *, int *, void *);
int MPI_Get_count(const Status *, Handle, int *);
int MPI_Get_elements(const Status *, Handle, int *);
int MPI_Status_set_elements(Status *, Handle, int);
int MPI_Test_cancelled(const Status *, int *);

int MPI_Bcast(BUFFER, int, Handle);
int MPI_Gather(BUFFER, BUFFER, int, Handle);
int MPI_Gatherv(BUFFER, BLOCKS, int, Handle);
int MPI_Scatter(BUFFER, BUFFER, int, Handle);
int MPI_Scatterv(BLOCKS, BUFFER, int, Handle);
int MPI_Allgather(BUFFER, BUFFER, Handle);
int MPI_Allgatherv(BUFFER, BLOCKS, Handle);
int MPI_Alltoall(BUFFER, BUFFER, Handle);
int MPI_Alltoallv(BLOCKS, BLOCKS, Handle);
int MPI_Reduce(void *, BUFFER, Handle, int, Handle);
int MPI_Allreduce(void *, BUFFER, Handle, Handle);
int MPI_Reduce_scatter(void *, void *, const int *, Handle, Handle, Handle);
int MPI_Reduce_scatter_block(void *, BUFFER, Handle, Handle);
int MPI_Scan(void *, BUFFER, Handle, Handle);
int MPI_Exscan(void *, BUFFER, Handle, Handle);

/// Whether the library has one of the two interfaces.
static inline bool isKnownLibrary(void) {
  if (isOpenMPI())
    return true;
  char version[8192];
  int length;
  MPI_Get_library_version(version, &length);
  return strstr(version, "MPICH") || strstr(version, "Intel");
}

#endif // ENZYMEMLIR_MPI_LIBRARY_H
