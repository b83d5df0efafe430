target_sources(EnzymeMLIR PRIVATE
  Activity.cpp
  Bytes.cpp
  Doubts.cpp
  IndexRanges.cpp
  Layout.cpp
  Overwrites.cpp
  PointsTo.cpp
  PrintAnalyses.cpp
  Program.cpp
  Residues.cpp
  TypeQueries.cpp
  TypeTrees.cpp
  Untyped.cpp)
