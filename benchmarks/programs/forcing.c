// Counts the runs of a step. Its callers declare it free of side effects.

long stepRuns;

double forcing(long step) {
  ++stepRuns;
  return (double)(step % 7) / 7;
}
