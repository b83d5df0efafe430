"""The starts of the flags that Flang knows and Clang refuses."""

FLANG_FLAGS_WITH_VALUE = ("-J", "-module-dir", "-fintrinsic-modules-path", "-Xflang", "-mmlir")
SWITCHES = (
    "alternative-parameter-statement automatic backslash convert= d-lines- default-double-"
    " default-integer- default-real- do-concurrent- fast-real-mod fixed-form fixed-line-length"
    " free-form hermetic-module-files implicit-none init-global-zero large-sizes"
    " logical-abbreviations realloc-lhs repack-arrays save-main-program stack-arrays"
    " stack-repack-arrays underscoring unsafe-cray-pointers version-loops-for-stride xor-operator"
)
FLANG_FLAGS = (
    *("-cpp", "-nocpp", *FLANG_FLAGS_WITH_VALUE),
    *(f"-f{no}{switch}" for switch in SWITCHES.split() for no in ("", "no-")),
)
