# One configuration serves both suites: build/test and build/integration.
foreach(suite test integration)
  configure_file(lit.site.cfg.py.in ${PROJECT_BINARY_DIR}/${suite}/lit.site.cfg.py @ONLY)
endforeach()
