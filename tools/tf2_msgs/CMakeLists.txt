# The rclpy wheels have no tf2_msgs, so tools/ros_wheels.sh builds the one message that the nodes publish.
cmake_minimum_required(VERSION 3.20)
project(tf2_msgs)

foreach(package ament_cmake geometry_msgs rosidl_default_generators)
  find_package(${package} REQUIRED)
endforeach()
rosidl_generate_interfaces(${PROJECT_NAME} msg/TFMessage.msg DEPENDENCIES geometry_msgs)
ament_package()
