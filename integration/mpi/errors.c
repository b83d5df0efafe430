// What has no derivative is an error that names the call.
// RUN: not %check-mpi --alone openmpi %s -- -g -fopenmp -fno-caret-diagnostics -DREFUSED | FileCheck %s
// RUN: not %check-mpi --alone mpich %s -- -g -fopenmp -fno-caret-diagnostics -DREFUSED | FileCheck %s
// RUN: %check-mpi --alone --ranks 1 mpich %s -- -g
// DEFINE: %{stop} = not --crash env UCX_TLS=self %t/mpich/program
// RUN: %{stop} bytes 2>&1 | FileCheck %s --check-prefix BYTES
// RUN: %{stop} wide 2>&1 | FileCheck %s --check-prefix WIDE
// RUN: %{stop} operation 2>&1 | FileCheck %s --check-prefix OPERATION
// RUN: %{stop} pending 2>&1 | FileCheck %s --check-prefix PENDING
// RUN: %{stop} outside 2>&1 | FileCheck %s --check-prefix OUTSIDE
// RUN: %{stop} shared 2>&1 | FileCheck %s --check-prefix SHARED
// RUN: %{stop} probed 2>&1 | FileCheck %s --check-prefix PROBED
// RUN: %{stop} apart 2>&1 | FileCheck %s --check-prefix APART
#include <enzyme/fixed_point.h>
#include <mpi.h>
#include <string.h>

#define SELF MPI_COMM_SELF
#define IGNORE MPI_STATUS_IGNORE

#ifdef REFUSED
// Nothing on this rank uses what is sent.
static void other(double *x) {
  double square = *x * *x;
  MPI_Request request;
  // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} 'MPI_Ibcast' on active data; use sends
  MPI_Ibcast(&square, 1, MPI_DOUBLE, 0, SELF, &request);
  MPI_Wait(&request, IGNORE);
}

MPI_Request persistent;
static void hidden(double *x) {
  // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} 'MPI_Start'; use MPI_Isend
  MPI_Start(&persistent);
}

static void bytes(double *x) {
  // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} 'MPI_Send', which may move active floats as bytes
  MPI_Send(x, sizeof(*x), MPI_BYTE, 0, 0, SELF);
}

static void plain(double *x) {
  // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} 'MPI_Bcast' in split mode
  MPI_Bcast(x, 1, MPI_DOUBLE, 0, SELF);
}

static void inner(double *x) {
  // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} 'MPI_Allreduce' twice
  MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_DOUBLE, MPI_SUM, SELF);
}
static void outer(double *x) { __enzyme_autodiff(inner, x, x + 1); }

static void inRegion(double *x) {
  for (int t = 0; t < x[1]; ++t) {
    __enzyme_checkpoint(2);
    // CHECK-DAG: errors.c:[[@LINE+3]]:{{.*}} cannot repeat or undo this call of 'MPI_Bcast' in a parallel region
#pragma omp parallel
#pragma omp master
    MPI_Bcast(x, 1, MPI_DOUBLE, 0, SELF);
  }
}

static void status(double *x) {
  int flag;
  // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} 'MPI_Request_get_status'; use MPI_Test
  MPI_Request_get_status(persistent, &flag, IGNORE);
}

static void twoVariables(double *x) {
  double a = x[0], b = x[1];
  MPI_Aint base, offsets[2] = {};
  MPI_Get_address(&a, &base);
  // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} 'MPI_Get_address', which may give a datatype floats outside
  MPI_Get_address(&b, offsets + 1);
  offsets[1] -= base;
  MPI_Datatype both;
  MPI_Type_create_hindexed_block(2, 1, offsets, MPI_DOUBLE, &both);
  MPI_Type_commit(&both);
  MPI_Bcast(&a, 1, both, 0, SELF);
  x[0] = a * b;
}

MPI_Datatype block;
static void relay(double *x) {
  void *in = malloc(64), *out = malloc(64);
  MPI_Recv(in, 1, block, 0, 0, SELF, IGNORE);
  // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} bytes copied here, for MPI to send
  memcpy(out, in, 64);
  MPI_Send(out, 1, block, 0, 0, SELF);
}

static void solver(double *y, size_t n, double a) { *y = a; }
static void residual(double *r, const double *y, size_t n, double a) {
  // CHECK-DAG: errors.c:[[@LINE+1]]:{{.*}} 'MPI_Allreduce' in the residual of a solver
  MPI_Allreduce(y, r, 1, MPI_DOUBLE, MPI_SUM, SELF);
  *r -= a;
}
ENZYME_FIXED_POINT(solve, double, solver, residual, (double a), (a))
static void solves(double *x) { solve(x, 1, x[1]); }

void requests(double *x, double *dx) {
  __enzyme_autodiff(status, x, dx);
  __enzyme_fwddiff(twoVariables, x, dx);
  __enzyme_autodiff(relay, x, dx);
  __enzyme_autodiff(solves, x, dx);
  __enzyme_autodiff(other, x, dx);
  __enzyme_fwddiff(hidden, x, dx);
  __enzyme_autodiff(bytes, x, dx);
  __enzyme_augmentfwd(plain, x, dx);
  __enzyme_autodiff(inRegion, x, dx);
  __enzyme_fwddiff(outer, x, dx);
}
#else
MPI_Datatype type;
MPI_Op op;

static void combine(void *in, void *out, int *count, MPI_Datatype *type) {}

static void anyType(double *x) {
  // BYTES: errors.c:[[@LINE+2]]: this call of MPI_Bcast moves active floats as bytes
  // WIDE: errors.c:[[@LINE+1]]: this call of MPI_Bcast has a datatype of floats other than
  MPI_Bcast(x, 1, type, 0, SELF);
}

static void anyOperation(double *x) {
  // OPERATION: errors.c:[[@LINE+1]]: this call of MPI_Allreduce reduces floats by an operation without
  MPI_Allreduce(x, x + 1, 1, MPI_DOUBLE, op, SELF);
}

MPI_Request request;
static void receive(double *x, int waits) {
  // PENDING: errors.c:[[@LINE+2]]: this call of MPI_Irecv is still pending
  // OUTSIDE: errors.c:[[@LINE+1]]: this call of MPI_Irecv has received floats without their tangents
  MPI_Irecv(x, 1, MPI_DOUBLE, 0, 0, SELF, &request);
  if (waits)
    MPI_Wait(&request, IGNORE);
}

static void swap(double *x) {
  // SHARED: errors.c:[[@LINE+1]]: this call of MPI_Sendrecv_replace shares its communicator
  MPI_Sendrecv_replace(x, 1, MPI_DOUBLE, 0, 0, 0, 0, SELF, IGNORE);
}
__attribute__((enzyme_inactive)) static void ownRequest(void) {
  double x = 1, dx = 1;
  __enzyme_autodiff(swap, &x, &dx);
}
static void overlapping(double *x) {
  swap(x);
  ownRequest();
}

static void probed(double *x) {
  MPI_Status status;
  int bytes;
  MPI_Send(x, 1, MPI_DOUBLE, 0, 0, SELF);
  MPI_Probe(0, 0, SELF, &status);
  MPI_Get_count(&status, MPI_BYTE, &bytes);
  // PROBED: errors.c:[[@LINE+1]]: this call of MPI_Recv has received floats that were counted as bytes
  MPI_Recv(x, bytes / sizeof(*x), MPI_DOUBLE, 0, 0, SELF, IGNORE);
}

double first, second;
static void apart(double *x) {
  first = x[0], second = x[1];
  // APART: errors.c:[[@LINE+1]]: this call of MPI_Bcast has a datatype with floats outside its buffer
  MPI_Bcast(&first, 1, type, 0, SELF);
  x[0] = first * second;
}

// Other calls are fine on data without derivatives.
static void inactive(double *x) {
  int count = 2;
  MPI_Request own;
  MPI_Iallreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, SELF, &own);
  MPI_Wait(&own, IGNORE);
  *x *= count;
}

int main(int argc, char **argv) {
  const char *name = argc > 1 ? argv[1] : "";
  double x[2] = {1, 2}, dx[2] = {1, 1};
  MPI_Init(NULL, NULL);
  type = strcmp(name, "bytes") == 0  ? MPI_BYTE
         : strcmp(name, "wide") == 0 ? MPI_LONG_DOUBLE
                                     : MPI_DOUBLE;
  __enzyme_autodiff(anyType, x, dx);
  op = MPI_SUM;
  if (strcmp(name, "operation") == 0)
    MPI_Op_create(combine, 1, &op);
  __enzyme_autodiff(anyOperation, x, dx);
  if (strcmp(name, "pending") == 0)
    __enzyme_autodiff(receive, x, dx, 0);
  if (strcmp(name, "outside") == 0) {
    MPI_Isend(x + 1, 1, MPI_DOUBLE, 0, 0, SELF, &request);
    __enzyme_fwddiff(receive, x, dx, 1);
  }
  if (strcmp(name, "shared") == 0)
    __enzyme_autodiff(overlapping, x, dx);
  if (strcmp(name, "probed") == 0)
    __enzyme_fwddiff(probed, x, dx);
  if (strcmp(name, "apart") == 0) {
    MPI_Aint offsets[] = {0, (MPI_Aint)&second - (MPI_Aint)&first};
    MPI_Type_create_hindexed_block(2, 1, offsets, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    __enzyme_autodiff(apart, x, dx);
  }
  __enzyme_autodiff(inactive, x, dx);
  MPI_Finalize();
  return dx[0] != 4 || dx[1] != 0;
}
#endif
