// What is read is a constant, and replaces the derivative of its destination.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized %s -- -lstdc++

#include "check.h"

#include <charconv>
#include <cstdio>
#include <sstream>
#include <string>
#include <vector>

/// The second and third conversions are not counted, and the last one fails.
static double scanned(double *x, int) {
  double before = x[0] * x[1] * x[2];
  char word[8];
  int used = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
  sscanf("2.5 7 %] 4 end", "%lf %*d%n %7[]%f] %lg %lf", x, &used, word, x + 1,
         x + 2);
  return before + x[0] * x[1] * x[2] * used;
}

static std::vector<double> scratch;

static double fromFile(double *x, int n) {
  scratch.assign(x, x + n);
  char contents[] = "line\n\0\0\0\0\0\0\4@", line[8];
  FILE *file = fmemopen(contents, sizeof(contents) - 1, "r");
  fgets(line, sizeof(line), file);
  double before = x[0] * x[1];
  size_t count = fread(x, sizeof(double), 2, file);
  fclose(file);
  return before * scratch[2] + x[0] * x[1] * count;
}

struct Record {
  std::string name, rest;
  double weight;
};

static double streamed(double *x, int) {
  Record record{"", "kept when the stream has failed", x[0] * x[1]};
  std::istringstream in(std::string("a_name_that_needs_the_heap 3 a line\n") +
                        std::string("\0\0\0\0\0\0\4@", 8));
  std::string line;
  in >> record.name >> x[0];
  std::getline(in, line);
  in.read(reinterpret_cast<char *>(x + 1), sizeof(double));
  in >> record.weight >> record.rest;
  std::getline(in, record.rest);
  return record.weight * x[0] * x[1] * x[2] /
         (record.name.size() + record.rest.size() + line.size());
}

static double converted(double *x, int) {
  Record record{std::to_string(x[0]), "1.5", x[1] * x[2]};
  const char *text = record.rest.data();
  std::from_chars(text, text + 3, x[1]);
  std::from_chars(text, text, x[2]);
  return record.weight * x[1] * x[2] * record.name.size();
}

/// Streams in memory that has a shadow, whose inline code makes virtual calls.
static double members(double *x, int n) {
  struct {
    std::vector<double> weights;
    std::stringstream log;
  } model{{x, x + n}, {}};
  model.log << n << std::endl;
  std::string all(std::istreambuf_iterator<char>(model.log), {});
  return model.weights[0] * model.weights[1] * all.size();
}

/// With a destructor in scope, the call may unwind.
static double scannedBesideVector(double *x, int n) {
  std::vector<double> values(x, x + n);
  char text[] = "2.5";
  FILE *file = fmemopen(text, 3, "r");
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
  const int count = fscanf(file, "%lf", &values[1]);
  fclose(file);
  return count * values[0] * values[1];
}

int main() {
  CHECK_DERIVATIVES(members, 3);
  CHECK_DERIVATIVES(scanned, 3);
  CHECK_DERIVATIVES(fromFile, 3);
  CHECK_DERIVATIVES(streamed, 3);
  CHECK_DERIVATIVES(converted, 3);
  CHECK_DERIVATIVES(scannedBesideVector, 2);
}
