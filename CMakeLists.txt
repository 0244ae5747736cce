cmake_minimum_required(VERSION 3.20)
project(aisle_bridge)

set(interface_dependencies builtin_interfaces geometry_msgs sensor_msgs std_msgs)
foreach(package ament_cmake ament_cmake_python rosidl_default_generators ${interface_dependencies})
  find_package(${package} REQUIRED)
endforeach()

file(GLOB interfaces RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${interface_dependencies})

# rosidl has installed a Python package of this name, and ament allows only one, so our modules go beside its own.
# A symlink install matches patterns against files alone, hence "*.pyc".
set(no_bytecode PATTERN "__pycache__" EXCLUDE PATTERN "*.pyc" EXCLUDE)
install(DIRECTORY aisle_bridge DESTINATION "${PYTHON_INSTALL_DIR}" ${no_bytecode})
install(DIRECTORY aisle_bridge/config DESTINATION share/${PROJECT_NAME})
install(DIRECTORY launch DESTINATION share/${PROJECT_NAME} OPTIONAL ${no_bytecode})

# pytest finds the run_graph fixture by this entry point, which goes into the metadata that rosidl has installed.
file(WRITE "${PROJECT_BINARY_DIR}/entry_points.txt" "[pytest11]\naisle_bridge = aisle_bridge.pytest_plugin\n")
set(metadata "${PROJECT_NAME}-${${PROJECT_NAME}_VERSION}-py${Python3_VERSION_MAJOR}.${Python3_VERSION_MINOR}.egg-info")
install(FILES "${PROJECT_BINARY_DIR}/entry_points.txt" DESTINATION "${PYTHON_INSTALL_DIR}/${metadata}")

file(GLOB nodes LIST_DIRECTORIES false CONFIGURE_DEPENDS scripts/*)
install(PROGRAMS ${nodes} DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS tools/aisle tools/moonrobo-sdk-e1-bridge DESTINATION bin)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  # Started in the source directory, Python would import aisle_bridge from there, without the generated messages.
  ament_add_pytest_test(ros test/ros WORKING_DIRECTORY "${PROJECT_BINARY_DIR}" TIMEOUT 1800)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
