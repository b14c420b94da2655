# What `cmake --install` and CPack make. Nothing in it names its own place, so it can be moved.
include(CMakePackageConfigHelpers)
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/hipjit")
set(data "${CMAKE_INSTALL_DATADIR}")

install(TARGETS hipjit hipjit_static EXPORT hipjit INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS hipjit_command hipjit-worker)
install(FILES ../include/hipjit.h TYPE INCLUDE)
install(DIRECTORY ../manifests systemd DESTINATION "${data}/hipjit")
install(DIRECTORY ../docs ../examples TYPE DOC USE_SOURCE_PERMISSIONS)
install(FILES ../README.md ../CHANGELOG.md ../LICENSE TYPE DOC)

install(EXPORT hipjit NAMESPACE hipjit:: FILE hipjitTargets.cmake DESTINATION "${package_folder}")
write_basic_package_version_file(hipjitConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES hipjitConfig.cmake "${CMAKE_CURRENT_BINARY_DIR}/hipjitConfigVersion.cmake"
        DESTINATION "${package_folder}")

file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(hipjit.pc.in hipjit.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/hipjit.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

# The command writes both from its own table of options.
add_custom_command(
  OUTPUT hipjit.1 hipjit.bash
  COMMAND hipjit_command --man >hipjit.1
  COMMAND hipjit_command --completion >hipjit.bash
  DEPENDS hipjit_command)
add_custom_target(hipjit_manual ALL DEPENDS hipjit.1 hipjit.bash)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/hipjit.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/hipjit.bash" RENAME hipjit
        DESTINATION "${data}/bash-completion/completions")

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The hipjit authors")
set(CPACK_PACKAGE_VENDOR "The hipjit authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Turns one line of maths into a GPU kernel: a C library, a command and a daemon.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# A host that serves from packs needs no compiler.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | c-compiler, libc6-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "hip-runtime-amd | libamdhip64-5")
include(CPack)
