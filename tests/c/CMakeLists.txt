# Each test_*.c is one cmocka program. They link statically, so they can reach the inner layers.
find_library(CMOCKA cmocka REQUIRED)
find_path(CMOCKA_HEADERS cmocka.h REQUIRED)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_include_directories(test_support SYSTEM PUBLIC ${CMOCKA_HEADERS})
target_link_libraries(test_support PUBLIC lanewise_internal ${CMOCKA} m)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

set(guide ${PROJECT_SOURCE_DIR}/docs/c.md)
configure_file(guide.c.in guide.c COPYONLY)
add_custom_command(OUTPUT guide_snippets.inc DEPENDS ${guide} VERBATIM
  COMMAND sed -n -e "/^```c/,/^```/!d" -e "/^```/d" -e "w guide_snippets.inc" ${guide})
add_executable(guide ${CMAKE_CURRENT_BINARY_DIR}/guide.c guide_snippets.inc)
target_link_libraries(guide PRIVATE lanewise)
add_test(NAME guide COMMAND guide)
