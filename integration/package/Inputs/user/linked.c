double __enzyme_autodiff(void *, ...);
double square(double x);

int main(void) { return __enzyme_autodiff(square, 3.0) == 6 ? 0 : 1; }
