/// The energy of a spring that gets stiffer as it is stretched.
double bond_energy(double stiffness, double stretch) {
  double square = stretch * stretch;
  return stiffness * (square / 2 + square * square / 4);
}
