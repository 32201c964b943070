# Runs while installing, and not before, because `cmake --install --prefix` and CPack choose the prefix only then.
function(dimmer_install_units program_folder manual)
  cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE prefix)
  cmake_path(APPEND prefix ${program_folder} dimmer OUTPUT_VARIABLE program)
  cmake_path(APPEND prefix lib/systemd/system OUTPUT_VARIABLE units)
  cmake_path(ABSOLUTE_PATH manual BASE_DIRECTORY ${prefix})
  string(REPLACE " " "%%20" manual ${manual})
  file(READ ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/sandbox.conf sandbox)
  file(READ ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/unprivileged.conf unprivileged)

  file(GLOB templates ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/*.service.in)
  foreach(template IN LISTS templates)
    cmake_path(GET template STEM LAST_ONLY name)
    # file(INSTALL) makes the folders and tells the manifest; the text is then filled in.
    file(INSTALL ${template} DESTINATION ${units} RENAME ${name})
    configure_file(${template} $ENV{DESTDIR}${units}/${name} @ONLY NO_SOURCE_PERMISSIONS)
  endforeach()
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} PARENT_SCOPE)
endfunction()
