// Any control flow keeps its behavior as one block of structured ops.
//
// RUN: bash %S/Inputs/round-trip.sh %s %t.0 -O0
// RUN: bash %S/Inputs/round-trip.sh %s %t.1 -O1
// RUN: bash %S/Inputs/round-trip.sh %s %t.2 -O2
// RUN: cat %t.0.mlir %t.1.mlir %t.2.mlir | FileCheck %s \
// RUN:   --implicit-check-not=llvm.br --implicit-check-not=llvm.cond_br \
// RUN:   --implicit-check-not=llvm.unreachable --implicit-check-not=" cf."
// CHECK: scf.while

void record(long value);
_Noreturn void fail(long code);

static long earlyReturn(long a, long b) {
  for (long i = 0; i < a; i++) {
    record(i);
    if (i * i > b)
      return i;
    if (i % 5 == 4)
      break;
  }
  record(b);
  return -1;
}

static long sharedExit(long a, long b) {
  long i = 0, j = 0;
  for (i = 0; i < a; i++)
    for (j = 0; j < b; j++) {
      record(i + j);
      if (i * j == 6)
        goto done;
    }
done:
  return 1000 * i + j;
}

static long shortCircuit(long a, long b) {
  if ((a > 0 && (record(1), b > 0)) || (record(2), a == b))
    record(3);
  else
    record(4);
  return 0;
}

static long fallThrough(long a, long b) {
  switch ((int)a) {
  case -2:
    record(1); // Falls through.
  case 0:
  case 8:
    record(2);
    break;
  case 3:
    return b;
  case 25:
    fail(b);
  default:
    record(3);
  }
  return a;
}

static long wideSwitch(long a, long b) {
  switch (a * (1L << 32) + b) {
  case 1:
    record(1);
    break;
  case (1L << 32) + 1:
    record(2); // Falls through.
  case -1:
    return 3;
  }
  return 0;
}

static long exhaustiveSwitch(long a, long b) {
  switch ((unsigned long)a % 3) {
  case 0:
    record(b);
    return 1;
  case 1:
    record(a); // Falls through.
  case 2:
    return b;
  default:
    __builtin_unreachable();
  }
}

static long irreducible(long a, long b) {
  if (b & 1)
    goto second;
first:
  record(a);
  a -= 3;
second:
  record(-a);
  if (--a > 0)
    goto first;
  return a;
}

static long duffsDevice(long a, long b) {
  long rounds = ((a & 31) + 3) / 3;
  switch (b & 3) {
  case 0:
    do {
      record(0); // Falls through.
    case 1:
      record(rounds); // Falls through.
    default:
      record(2);
    } while (--rounds > 0);
  }
  return rounds;
}

static long collatz(long a, long b) {
  long steps = 0;
  for (; a > 1; steps++)
    a = a & 1 ? 3 * a + 1 : a / 2;
  return steps;
}

// The counter may jump over its bound and wrap, so there is no closed count.
static long jumpsTheBound(long a, long b) {
  for (unsigned char i = (unsigned char)a; i < (unsigned char)b; i += 101)
    record(i);
  return 0;
}

static long sharedFailure(long a, long b) {
  if (a == 2)
    goto error;
  for (long i = 0; i < b; i++) {
    record(i);
    if (i == a)
      goto error;
  }
  return 0;
error:
  while (a-- > 0)
    record(a);
  fail(b);
}

static long neverReturns(long a, long b) {
  for (;; a++) {
    record(a);
    if (a > b)
      fail(a);
  }
}

long (*const TABLE[])(long, long) = {earlyReturn,
                                     sharedExit,
                                     shortCircuit,
                                     fallThrough,
                                     wideSwitch,
                                     exhaustiveSwitch,
                                     irreducible,
                                     duffsDevice,
                                     collatz,
                                     jumpsTheBound,
                                     sharedFailure,
                                     neverReturns,
                                     0};
