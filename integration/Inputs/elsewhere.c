// What the tests of attributes and allocators know only by declarations.

#include <stdlib.h>
#include <string.h>

double lastSeen;
_Thread_local double lastSeenHere;

double remoteSquare(double x) { return x * x; }
double remoteDouble(double x) { return 2 * x; }
int remoteCount(int n) { return n + 1; }

int remoteBlocks;

/// The block is dirty, and `free` would reject it.
void *remoteGet(int margin, unsigned bytes) {
  ++remoteBlocks;
  char *block = malloc(margin + bytes);
  memset(block, 0x40, margin + bytes);
  return block + margin;
}

void remotePut(int margin, void *block) {
  --remoteBlocks;
  free((char *)block - margin);
}
