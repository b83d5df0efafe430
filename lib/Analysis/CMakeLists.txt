target_sources(EnzymeMLIR PRIVATE
  Activity.cpp
  Bytes.cpp
  IndexRanges.cpp
  Layout.cpp
  Overwrites.cpp
  PointsTo.cpp
  PrintAnalyses.cpp
  Program.cpp
  TypeTrees.cpp)
