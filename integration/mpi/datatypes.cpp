// Datatypes, from C++ with its containers and their cleanups.
// RUN: %check-mpi openmpi %s -- -O0 -g
// RUN: %check-mpi mpich %s -- -O2
#include "ranks.h"

#include <complex>
#include <cstddef>
#include <vector>

/// A type that is freed long before the reverse sweep.
struct Type {
  ~Type() { MPI_Type_free(&handle); }
  MPI_Datatype committed() { return MPI_Type_commit(&handle), handle; }
  MPI_Datatype handle;
};

/// One function for all types, be they constants or not.
NOINLINE static void shift(const void *out, int outCount, MPI_Datatype outType,
                           void *in, int inCount, MPI_Datatype inType) {
  std::vector<MPI_Request> requests(2);
  MPI_Irecv(in, inCount, inType, LEFT, 0, comm, &requests[0]);
  MPI_Isend(out, outCount, outType, RIGHT, 0, comm, &requests[1]);
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
}

static void numbers(double *x) {
  std::vector<float> singles(x, x + 2);
  MPI_Allreduce(MPI_IN_PLACE, singles.data(), 2, MPI_FLOAT, MPI_SUM, comm);
  x[0] = singles[0] - singles[1];
  std::complex<double> z(x[2], x[3]), w;
  shift(&z, 1, MPI_C_DOUBLE_COMPLEX, &w, 1, MPI_C_DOUBLE_COMPLEX);
  w *= z;
  MPI_Allreduce(&w, &z, 1, MPI_CXX_DOUBLE_COMPLEX, MPI_SUM, comm);
  int index;
  static volatile MPI_Datatype unknown = MPI_INT;
  shift(&rank, 1, unknown, &index, 1, unknown);
  x[2] = z.real() * x[4 + index], x[3] = z.imag();
}
SERIAL(numbers) {
  std::complex<double> z;
  y[0] = 0;
  FOR(r, size) {
    const double *left = x[(r + LAST) % size];
    y[0] += x[r][0] - x[r][1];
    z += std::complex(left[2], left[3]) * std::complex(x[r][2], x[r][3]);
  }
  y[2] = z.real() * y[4 + LEFT], y[3] = z.imag();
}

// The values are 3 rows of 4. The two ends have different layouts, and one
// element is sent twice.
static void shapes(double *x) {
  Type column, corner, picks;
  const int sizes[] = {3, 4}, parts[] = {2, 2}, starts[] = {1, 1};
  const int lengths[] = {1, 2, 1}, places[] = {4, 0, 4};
  MPI_Type_vector(3, 1, 4, MPI_DOUBLE, &column.handle);
  MPI_Type_create_subarray(2, sizes, parts, starts, MPI_ORDER_C, MPI_DOUBLE,
                           &corner.handle);
  MPI_Type_indexed(3, lengths, places, MPI_DOUBLE, &picks.handle);
  shift(x, 3, MPI_DOUBLE, x + 3, 1, column.committed());
  shift(x, 1, picks.committed(), x, 1, corner.committed());
}
SERIAL(shapes) {
  FOR(i, 3) y[3 + 4 * i] = x[LEFT][i];
  y[5] = y[10] = x[LEFT][4], y[6] = x[LEFT][0], y[9] = x[LEFT][1];
}

// Each rank's three values become a column of the others.
static void resized(double *x) {
  Type column, narrow;
  MPI_Type_vector(3, 1, 4, MPI_DOUBLE, &column.handle);
  MPI_Type_create_resized(column.handle, 0, sizeof(double), &narrow.handle);
  std::vector<double> own(x, x + 3);
  MPI_Allgather(own.data(), 3, MPI_DOUBLE, x, 1, narrow.committed(), comm);
}
SERIAL(resized) { FOR(r, size) FOR(i, 3) y[4 * i + r] = x[r][i]; }

// Each of the other constructors picks two values, nested or backwards.
static void constructors(double *x) {
  const int sizes[] = {4, 3}, parts[] = {1, 2}, starts[] = {2, 0};
  const int ones[] = {1, 1}, places[] = {7, 3};
  const MPI_Aint offsets[] = {72, 8};
  Type pair, t[6];
  MPI_Type_contiguous(2, MPI_DOUBLE, &pair.handle);
  MPI_Type_dup(pair.handle, &t[0].handle);
  MPI_Type_create_hvector(2, 1, -16, MPI_DOUBLE, &t[1].handle);
  MPI_Type_create_hindexed(2, ones, offsets, MPI_DOUBLE, &t[2].handle);
  MPI_Type_create_indexed_block(2, 1, places, MPI_DOUBLE, &t[3].handle);
  MPI_Type_create_hindexed_block(1, 1, offsets + 1, pair.handle, &t[4].handle);
  MPI_Type_create_subarray(2, sizes, parts, starts, MPI_ORDER_FORTRAN,
                           MPI_DOUBLE, &t[5].handle);
  std::vector<double> old(x, x + N);
  FOR(k, 6)
  shift(&old[k == 1 ? 5 : 0], 1, t[k].committed(), x + 2 * k, 2, MPI_DOUBLE);
}
SERIAL(constructors) {
  const int picked[] = {0, 1, 5, 3, 9, 1, 7, 3, 1, 2, 2, 6};
  FOR(i, N) y[i] = x[LEFT][picked[i]];
}

struct Particle {
  int cell;
  double position[2];
  float mass;
};

static void records(double *x) {
  const int lengths[] = {1, 2, 1};
  const MPI_Aint offsets[] = {offsetof(Particle, cell),
                              offsetof(Particle, position),
                              offsetof(Particle, mass)};
  const MPI_Datatype members[] = {MPI_INT, MPI_DOUBLE, MPI_FLOAT};
  Type particle;
  MPI_Type_create_struct(3, lengths, offsets, members, &particle.handle);
  Particle out[2], in[3];
  FOR(k, 2) out[k] = {rank + k, {x[k], x[k + 2]}, float(x[k + 4])};
  shift(out, 2, particle.committed(), in, 3, particle.handle);
  MPI_Bcast(in + 1, 1, particle.handle, 0, comm);
  FOR(k, 2) {
    const Particle &p = in[k];
    x[p.cell + 4 * k] = p.mass * p.position[0] + p.position[1];
  }
}
SERIAL(records) {
  FOR(k, 2) {
    int from = k ? LAST : LEFT;
    y[from + 5 * k] = x[from][k + 4] * x[from][k] + x[from][k + 2];
  }
}

// Bytes may hold floats that have no derivatives.
static void constantBytes(double *x) {
  Particle settings = {rank, {2. + rank, 3}, 4};
  MPI_Bcast(&settings, sizeof(settings), MPI_BYTE, LAST, comm);
  x[settings.cell] *= settings.position[0];
}
SERIAL(constantBytes) { y[LAST] *= 2 + LAST; }

template <typename Element>
NOINLINE static void shiftOne(const Element &out, Element &in,
                              MPI_Datatype type) {
  shift(&out, 1, type, &in, 1, type);
}

// Text goes through the same functions as floats.
static void text(double *x) {
  char letter;
  shiftOne(char('a' + rank), letter, MPI_CHAR);
  shiftOne(x[rank + 4], x[letter - 'a'], MPI_DOUBLE);
}
SERIAL(text) { y[LEFT] = x[LEFT][LEFT + 4]; }

// The offsets come from another variable than the buffer.
static void addresses(double *x) {
  Particle model, own = {rank, {x[0], x[1]}, 0};
  MPI_Aint base, offset;
  MPI_Get_address(&model, &base);
  MPI_Get_address(&model.position[1], &offset);
  offset -= base;
  Type member;
  MPI_Type_create_hindexed_block(1, 1, &offset, MPI_DOUBLE, &member.handle);
  MPI_Bcast(&own, 1, member.committed(), LAST, comm);
  x[2] = own.position[0] * own.position[1];
}
SERIAL(addresses) { y[2] = x[rank][0] * x[LAST][1]; }

// Calls that move no data may get members of an object that has derivatives.
static void handles(double *x) {
  struct {
    std::vector<double> values;
    MPI_Info hints;
    MPI_Comm own;
    MPI_Request barrier;
  } domain{{x[0] * x[1]}, {}, {}, {}};
  MPI_Info_create(&domain.hints);
  MPI_Comm_dup_with_info(comm, domain.hints, &domain.own);
  MPI_Info_free(&domain.hints);
  MPI_Comm_set_name(domain.own, "domain");
  MPI_Ibarrier(domain.own, &domain.barrier);
  MPI_Wait(&domain.barrier, MPI_STATUS_IGNORE);
  MPI_Bcast(domain.values.data(), 1, MPI_DOUBLE, 0, domain.own);
  MPI_Comm_free(&domain.own);
  x[2] = domain.values[0];
}
SERIAL(handles) { y[2] = x[0][0] * x[0][1]; }

int main() {
  while (nextGroups()) {
    CHECK(numbers);
    CHECK(shapes);
    CHECK(resized);
    CHECK(constructors);
    CHECK(records);
    CHECK(constantBytes);
    CHECK(text);
    CHECK(addresses);
    CHECK(handles);
  }
}
