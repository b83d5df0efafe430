# Writes the MLIR module INPUT to OUTPUT as a string literal, without the
# attributes that describe the host.
file(READ ${INPUT} text)
string(REGEX REPLACE "module attributes [^\n]*" "module {" text "${text}")
file(WRITE ${OUTPUT} "R\"mlir(${text})mlir\"\n")
