add_executable(demo demo.c)
target_link_libraries(demo PRIVATE lanewise_static m)

if(LANEWISE_DEVELOPER)
  add_test(NAME demo COMMAND demo)
else()
  set_target_properties(demo PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
