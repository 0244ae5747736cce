<?xml version="1.0"?>
<!-- A round robot with two driven wheels, and a ball at each end to keep it level. -->
<robot name="rover" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <material name="orange"><color rgba="0.95 0.55 0.1 1"/></material>
  <material name="dark"><color rgba="0.15 0.15 0.15 1"/></material>

  <xacro:macro name="part" params="name mass inertia material rpy:='0 0 0' *shape">
    <link name="${name}">
      <inertial>
        <mass value="${mass}"/>
        <inertia ixx="${inertia}" iyy="${inertia}" izz="${inertia}" ixy="0" ixz="0" iyz="0"/>
      </inertial>
      <visual><origin rpy="${rpy}"/><geometry><xacro:insert_block name="shape"/></geometry><material name="${material}"/></visual>
      <collision><origin rpy="${rpy}"/><geometry><xacro:insert_block name="shape"/></geometry></collision>
    </link>
  </xacro:macro>

  <xacro:macro name="mounted" params="name type xyz">
    <joint name="${name}" type="${type}">
      <parent link="base_link"/><child link="${name}"/><origin xyz="${xyz}"/><axis xyz="0 1 0"/>
      <limit effort="2" velocity="20"/>
    </joint>
  </xacro:macro>

  <xacro:part name="base_link" mass="4" inertia="0.04" material="orange"><cylinder radius="0.16" length="0.08"/></xacro:part>
  <xacro:part name="laser" mass="0.1" inertia="1e-4" material="dark"><cylinder radius="0.04" length="0.04"/></xacro:part>
  <xacro:mounted name="laser" type="fixed" xyz="0 0 0.06"/>

  <xacro:macro name="side" params="wheel caster sign">
    <xacro:part name="${wheel}" mass="0.3" inertia="5e-4" material="dark" rpy="${pi / 2} 0 0">
      <cylinder radius="0.06" length="0.02"/>
    </xacro:part>
    <xacro:mounted name="${wheel}" type="continuous" xyz="0 ${0.14 * sign} -0.02"/>
    <xacro:part name="${caster}" mass="0.05" inertia="1e-5" material="dark"><sphere radius="0.02"/></xacro:part>
    <xacro:mounted name="${caster}" type="fixed" xyz="${0.13 * sign} 0 -0.059"/>
  </xacro:macro>
  <xacro:side wheel="left_wheel" caster="front_caster" sign="1"/>
  <xacro:side wheel="right_wheel" caster="rear_caster" sign="-1"/>
</robot>
