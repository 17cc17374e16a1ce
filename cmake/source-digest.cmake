# Results carry a digest of the library's sources, by which --continue tells one model from another. It depends on no
# path, compiler or machine. This file adds the rule to the build, and is also the script that the rule runs.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  file(GLOB_RECURSE model_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
       core/*.[ch] components/*.[ch] elements/*.[ch] partitions/*.[ch] app/*.[ch])
  set(model_list ${PROJECT_BINARY_DIR}/model_files.txt)
  set(digest_source ${PROJECT_BINARY_DIR}/source_digest.c)
  file(GENERATE OUTPUT ${model_list} CONTENT "${model_files}")
  add_custom_command(OUTPUT ${digest_source}
                     COMMAND ${CMAKE_COMMAND} -DLIST=${model_list} -DOUTPUT=${digest_source} -P ${CMAKE_CURRENT_LIST_FILE}
                     DEPENDS ${model_files} ${model_list} ${CMAKE_CURRENT_LIST_FILE}
                     WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} VERBATIM)
  target_sources(libdfpdes PRIVATE ${digest_source})
  return()
endif()

file(READ "${LIST}" files)
set(digests "")
foreach(name IN LISTS files)
  file(SHA256 "${name}" digest)
  string(APPEND digests "${digest} ${name}\n")
endforeach()
string(SHA256 digest "${digests}")
string(SUBSTRING ${digest} 0 16 digest)
file(WRITE "${OUTPUT}" "#include \"app/study/model_id.h\"\nconst char dfp_library_digest[] = \"${digest}\";\n")
