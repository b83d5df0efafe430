// Inlining and hoisting keep the behavior of code that LLVM has not optimized.
//
// RUN: env PASSES="--autodiff-licm=all --autodiff-inline=all \
// RUN:   --autodiff-raise=all --autodiff-licm=all --autodiff-raise=all" \
// RUN:   bash %S/Inputs/round-trip.sh %s %t -O1 -g -Xclang -disable-llvm-passes
// RUN: FileCheck %s --input-file=%t.mlir

void record(long value);
_Noreturn void fail(long code);

struct Span {
  long *items;
  long size;
  long padding[2];
};

__attribute__((noinline)) static long total(const long *items, long size) {
  long sum = 0;
  for (long i = 0; i < size; i++)
    sum += items[i];
  return sum;
}

static void scale(long *out, const long *in, long size) {
  for (long i = 0; i < size; i++)
    out[i] = in[i] * total(in, size);
}

// CHECK-LABEL: llvm.func internal @disjoint
// CHECK: llvm.call @total
// CHECK: scf.for
static long disjoint(long a, long b) {
  long in[4] = {1, a, 3, b}, out[4] = {0};
  scale(out, in, a & 3);
  return out[0] + out[1] + out[2];
}

static long inPlace(long a, long b) {
  long items[4] = {1, a, 3, b};
  scale(items, items, a & 3);
  return items[0] + items[1] + items[2];
}

static long throughMemory(long a, long b) {
  long items[2] = {a, b}, sum = 0;
  struct Span spans[2] = {{items, 2}, {items + 1, 1}};
  for (long i = 0; i < 3; i++) {
    sum += items[1];
    *spans[a & 1].items += 5;
  }
  return sum;
}

static long noTripNoTrap(long a, long b) {
  const long *absent = a > 0 ? &b : 0;
  long sum = 0;
  for (long i = 0; i < a; i++)
    sum += *absent + 1000 / a;
  return sum;
}

static long checkedFirst(long a, long b) {
  long sum = 0;
  for (long i = 0; i < a; i++) {
    if (b == 0)
      fail(i);
    sum += 1000 / b;
  }
  return sum;
}

static long changesItsCopy(struct Span span, long at) {
  span.padding[at & 1] += span.size;
  return span.padding[0];
}

static long byValue(long a, long b) {
  struct Span span = {0, a, {b, 1}};
  for (long i = 0; i < 3; i++)
    record(changesItsCopy(span, i));
  return span.padding[0];
}

long (*const TABLE[])(long, long) = {
    disjoint, inPlace, throughMemory, noTripNoTrap, checkedFirst, byValue, 0};
