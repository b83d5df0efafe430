#ifndef REQUIRE_H
#define REQUIRE_H

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(...)                                                           \
  do {                                                                         \
    if (!(__VA_ARGS__)) {                                                      \
      printf("line %d: %s is false\n", __LINE__, #__VA_ARGS__);                \
      exit(1);                                                                 \
    }                                                                          \
  } while (0)

#endif // REQUIRE_H
