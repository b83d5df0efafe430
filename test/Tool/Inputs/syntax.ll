define void @f() {
  oops
}
