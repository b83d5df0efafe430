# The rules for cmake --install and CPack. No installed file names the prefix.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/EnzymeMLIR)
set(programs enzyme-mlir-opt EnzymeMLIRPlugin EnzymeMLIROptPlugin)
set(libraries EnzymeMLIRShared EnzymeMLIRCAPI)
set_target_properties(${programs} ${libraries} PROPERTIES
  INSTALL_RPATH "$ORIGIN;${LLVM_LIBRARY_DIR}")

# Only the libraries need MLIR's own package, so they are exported apart.
install(TARGETS ${programs} EXPORT EnzymeMLIRPrograms LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(TARGETS ${libraries} EXPORT EnzymeMLIRLibraries
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
foreach(set EnzymeMLIRPrograms EnzymeMLIRLibraries)
  install(EXPORT ${set} NAMESPACE EnzymeMLIR:: DESTINATION ${package_folder})
endforeach()

install(DIRECTORY include/ TYPE INCLUDE PATTERN CMakeLists.txt EXCLUDE)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/EnzymeMLIR TYPE INCLUDE
        FILES_MATCHING PATTERN *.h.inc PATTERN CMakeFiles EXCLUDE)
install(FILES ${ENZYME_MLIR_FORTRAN_MODULE} TYPE INCLUDE)
install(FILES runtime/mgpu.c DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/EnzymeMLIR)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/EnzymeMLIR)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/EnzymeMLIR)

set(config ${PROJECT_BINARY_DIR}/package/EnzymeMLIRConfig)
configure_package_config_file(cmake/EnzymeMLIRConfig.cmake.in ${config}.cmake
  INSTALL_DESTINATION ${package_folder}
  PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR
  NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(${config}Version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${config}.cmake ${config}Version.cmake cmake/EnzymeMLIRDifferentiate.cmake
        DESTINATION ${package_folder})

if(is_top_level)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_CONTACT "The EnzymeMLIR project")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Automatic differentiation for MLIR, Clang and Flang")
  set(CPACK_PACKAGE_DESCRIPTION "A tool, compiler plugins and libraries that differentiate IR.")
  set(CPACK_PACKAGE_FILE_NAME
      EnzymeMLIR-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_NAME enzyme-mlir)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libllvm22, libmlir-22")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "clang-22, lld-22")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "flang-22, libmlir-22-dev, mlir-22-tools")
  set(CPACK_SOURCE_IGNORE_FILES "/\\.git;/\\.cache/;/__pycache__/;^${PROJECT_BINARY_DIR}/")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
