// An error inside a library's header is reported at the user's own line.
// RUN: not clang++ -O2 -fno-caret-diagnostics -fpass-plugin=%plugin -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: not clang++ -flto=thin -fpass-plugin=%plugin -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=NO-LINES

#include "../../include/enzyme/enzyme"

#include <numeric>

struct Money {
  double amount;
};
Money operator+(Money, Money);

static double total(const Money *all, int n) {
  // CHECK: library-errors.cpp:[[@LINE+3]]:10: error: in library code that is called here: cannot differentiate this call of 'operator+(Money, Money)'
  // CHECK-NEXT: numeric.h:{{.*}} note: this is the place in the library
  // NO-LINES: library-errors.cpp:[[@LINE-3]]:15: error: in 'total(Money const*, int)': in library code
  return std::accumulate(all, all + n, Money{0}).amount;
}

struct Account {
  virtual ~Account() = default;
  // CHECK-NEXT: library-errors.cpp:[[@LINE+1]]:58: note: called from here
  virtual double worth(const Money *all, int n) { return total(all, n); }
};

static double worthOf(Account *account, const Money *all, int n) {
  // CHECK-NEXT: library-errors.cpp:[[@LINE+1]]:19: note: called from here
  return account->worth(all, n);
}

void request(Money *all, Money *shadow, int n) {
  Account account;
  // CHECK-NEXT: library-errors.cpp:[[@LINE+1]]:3: note: the derivative is requested here
  enzyme::autodiff<enzyme::Reverse>(worthOf, enzyme::Const{&account},
                                    enzyme::Duplicated{all, shadow},
                                    enzyme::Const{n});
}
