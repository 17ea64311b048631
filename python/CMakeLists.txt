find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)

file(GLOB extension_sources CONFIGURE_DEPENDS src/*.c)
Python_add_library(lanewise_python MODULE WITH_SOABI ${extension_sources})
target_link_libraries(lanewise_python PRIVATE lanewise_static Python::NumPy)
# NumPy's API is a table of data pointers that are called as functions, which ISO C forbids.
target_compile_options(lanewise_python PRIVATE -Wno-pedantic)
if(NOT APPLE)
  target_link_options(lanewise_python PRIVATE LINKER:--exclude-libs,ALL)
endif()
set_target_properties(lanewise_python PROPERTIES
                      OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY lanewise)

if(SKBUILD)
  install(TARGETS lanewise_python DESTINATION lanewise COMPONENT python)
else()
  # With the sources linked beside the extension, this build folder can go on PYTHONPATH.
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lanewise)
  file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} lanewise/*.*)
  foreach(name IN LISTS package_files)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}
         SYMBOLIC)
  endforeach()
endif()
