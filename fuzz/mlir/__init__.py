"""Random programs in MLIR: the same trees as for C, lowered as a compiler would."""
