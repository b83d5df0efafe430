// A recursive network that encodes a tree of words as a vector, and the
// gradient of the code's squared norm in the weights and the embeddings.

#include "harness.h"

#include <cmath>
#include <vector>

namespace {

constexpr int vocabulary = 100;

struct Node {
  int word;
  std::vector<Node> children;
};

using Vector = std::vector<real>;

Vector multiply(const real *matrix, const Vector &x) {
  Vector product(x.size(), 0.0);
  for (size_t i = 0; i < x.size(); ++i)
    for (size_t j = 0; j < x.size(); ++j)
      product[i] += matrix[i * x.size() + j] * x[j];
  return product;
}

Vector encode(const Node &node, int width, const real *matrix,
              const real *embeddings) {
  const real *embedding = &embeddings[node.word * width];
  Vector code(embedding, embedding + width);
  for (const Node &child : node.children) {
    Vector message = multiply(matrix, encode(child, width, matrix, embeddings));
    for (int i = 0; i < width; ++i)
      code[i] += message[i];
  }
  for (real &value : code)
    value = tanh(value);
  return code;
}

real squaredCode(const Node *root, int width, const real *matrix,
                 const real *embeddings) {
  real total = 0;
  for (const real &value : encode(*root, width, matrix, embeddings))
    total += value * value;
  return total;
}

/// A node has two to four children of equal size, while there are enough nodes.
Node randomTree(uint64_t *random, int nodes) {
  Node node{static_cast<int>(uniform(random, 0, vocabulary)), {}};
  int left = nodes - 1;
  for (int count = static_cast<int>(uniform(random, 2, 5)); left > 0; --count) {
    int share = (left + count - 1) / count;
    node.children.push_back(randomTree(random, share));
    left -= share;
  }
  return node;
}

enum { Nodes, Width };

} // namespace

/// The inputs are the matrix and the embeddings.
void setUp(Problem *p) {
  expectSizes(p, 2, "nodes width");
  int width = p->sizes[Width];
  uint64_t random = 1;
  allocateProblem(p, (width + vocabulary) * width, 1);
  double bound = 1 / std::sqrt(width);
  fillUniform(&random, p->x, p->inputs, -bound, bound);
  p->object = new Node(randomTree(&random, p->sizes[Nodes]));
}

void objective(const Problem *p, const real *x, real *y) {
  int width = p->sizes[Width];
  *y = squaredCode(static_cast<const Node *>(p->object), width, x,
                   x + width * width);
}

#ifndef NO_REQUEST
void gradient(Problem *p) {
  int width = p->sizes[Width], embeddings = width * width;
  resetShadows(p);
  __enzyme_autodiff((void *)squaredCode, enzyme_const, p->object, enzyme_const,
                    width, enzyme_dup, p->x, p->dx, enzyme_dup,
                    p->x + embeddings, p->dx + embeddings);
}
#endif
