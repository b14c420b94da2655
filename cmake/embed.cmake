# Writes OUTPUT, a C header with each template as a string, and a hash of all the files that decide
# what source is generated.
# cmake -DOUTPUT=file -DTEMPLATES=list -DGENERATOR=list -P embed.cmake
set(header "// Made by cmake/embed.cmake.\n#pragma once\n")
foreach(template IN LISTS TEMPLATES)
  get_filename_component(name "${template}" NAME_WE)
  file(READ "${template}" bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND header "__attribute__((unused)) static const char embedded_${name}[] = \"${bytes}\";\n")
endforeach()

set(hashes "")
foreach(source IN LISTS GENERATOR)
  file(SHA256 "${source}" hash)
  string(APPEND hashes "${hash}")
endforeach()
string(SHA256 hash "${hashes}")
string(SUBSTRING "${hash}" 0 32 hash)
file(WRITE "${OUTPUT}" "${header}#define GENERATOR_HASH \"${hash}\"\n")
