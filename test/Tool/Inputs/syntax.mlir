func.func @f() {
  oops
}
