include(GNUInstallDirs)

# Has a target find the libraries of a packed copy, in `folder` from its own. The old kind of run path
# comes before LD_LIBRARY_PATH, also serves what those libraries need, and leaves that of a Python
# interpreter in force.
function(opscope_find_packed_libraries target folder)
  # A separate path for the build would be padded with an empty entry, which is the working folder.
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH $ORIGIN/${folder} INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endfunction()
opscope_find_packed_libraries(opscope ../lib)
opscope_find_packed_libraries(opscope_worker_library ..)
opscope_find_packed_libraries(opscope-worker ..)

install(TARGETS opscope)
install(TARGETS opscope-worker RUNTIME DESTINATION lib/opscope)
install(TARGETS opscope_worker_library LIBRARY DESTINATION lib/opscope)
install(FILES resources/opscope.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
set(completions ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES resources/completion/bash DESTINATION ${completions} RENAME opscope)
install(FILES resources/completion/_opscope DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/opscope/onednn DESTINATION lib/opscope OPTIONAL)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES CHANGELOG.md README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
# It serves where none was fetched. It is loaded at run time, so it cannot be found from the programs.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libdnnl2 (>= 2.6) | libdnnl3 | libdnnl-dev")
if(OPSCOPE_HAS_CUDA)
  # The programs look for these here, from their own folder.
  install(TARGETS opscope_cuda LIBRARY DESTINATION lib/opscope)
  install(FILES ${PROJECT_BINARY_DIR}/lib/opscope/opscope_cuda.txt DESTINATION lib/opscope)
endif()
if(OPSCOPE_HAS_GUI)
  opscope_find_packed_libraries(opscope-gui ../lib)
  install(TARGETS opscope-gui)
  install(FILES resources/completion/bash DESTINATION ${completions} RENAME opscope-gui)
  install(FILES resources/opscope.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 RENAME opscope-gui.1)
  install(FILES resources/opscope.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications)
  install(FILES resources/opscope.svg DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps)
  # Qt loads these at run time, so they cannot be found from the programs.
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", qt6-qpa-plugins, fonts-dejavu-core")
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The opscope project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "checked benchmarks of deep-learning operators")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Times operators on the CPU or an NVIDIA GPU, checks each output, and keeps a history.
The GPU needs NVIDIA's driver, cuDNN 9, cuBLAS and NVRTC, which are installed separately.")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, python3-numpy")  # For the examples of `opscope kernel new`.
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
include(CPack)
