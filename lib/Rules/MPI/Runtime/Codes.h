// What the compiler tells the runtime about a call. Both C and C++ read this.
//
// Note [Signatures]
// A signature has a letter for each parameter of a routine in C:
//
//   S R B   the buffer that is sent, received, or both
//   n m     their counts; N M one for each rank; D E the displacements
//   t u     their datatypes. One count or datatype alone serves both
//   d g     the destination and its tag; s h the source and its tag
//   c r o   the communicator, the root and the operation
//   k       the length of the arrays below
//   q z Z   requests, a status and an array of statuses, which are written
//   f x X   a flag, a number and an array of numbers, which are written
//   a H     an address and a handle, which are written
//   w       anything else that is written
//   p -     a pointer and anything else that are only read
//
// Fortran passes the address of each, and then that of the error code.

#ifndef ENZYMEMLIR_MPI_CODES_H
#define ENZYMEMLIR_MPI_CODES_H

// NOLINTBEGIN(performance-enum-size): C has no say in the size.
enum RoutineCode {
  /// The derivative calls the library itself.
  CodePassive,
  CodeSend,
  CodeSsend,
  CodeBsend,
  CodeProbe,
  CodeGetCount,
  CodeGetElements,
  CodeCompleteAll,
  CodeCompleteAny,
  CodeWaitSome,
  CodeTestSome,
  CodeRequestFree,
  CodeCommFree,
  CodeBcast,
  CodeGather,
  CodeScatter,
  CodeAllgather,
  CodeAlltoall,
  CodeReduce,
  CodeAllreduce,
  CodeReduceScatter,
  CodeScan,
  CodeExscan,
};

enum { MaxParameters = 13 };
// NOLINTEND(performance-enum-size)

#endif // ENZYMEMLIR_MPI_CODES_H
