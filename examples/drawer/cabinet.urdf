<?xml version="1.0"?>
<!-- A small cabinet whose drawer slides out along -X. With no visuals, its collision shapes are drawn. -->
<robot name="cabinet">
  <material name="wood"><color rgba="0.62 0.48 0.33 1"/></material>
  <link name="case">
    <collision><origin xyz="0 0 0.1"/><geometry><box size="0.3 0.3 0.2"/></geometry><material name="wood"/></collision>
    <collision><origin xyz="0 0 0.31"/><geometry><box size="0.3 0.3 0.02"/></geometry><material name="wood"/></collision>
    <collision><origin xyz="0 0.14 0.25"/><geometry><box size="0.3 0.02 0.1"/></geometry><material name="wood"/></collision>
    <collision><origin xyz="0 -0.14 0.25"/><geometry><box size="0.3 0.02 0.1"/></geometry><material name="wood"/></collision>
  </link>
  <link name="drawer">
    <inertial><mass value="0.8"/><inertia ixx="0.005" iyy="0.006" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 -0.04"/><geometry><box size="0.28 0.25 0.01"/></geometry></collision>
    <collision><origin xyz="-0.145 0 0"/><geometry><box size="0.01 0.25 0.09"/></geometry></collision>
    <collision><origin xyz="0 0.12 0"/><geometry><box size="0.28 0.01 0.07"/></geometry></collision>
    <collision><origin xyz="0 -0.12 0"/><geometry><box size="0.28 0.01 0.07"/></geometry></collision>
  </link>
  <link name="handle">
    <collision>
      <origin xyz="0.02 0 0"/><geometry><box size="0.08 0.02 0.03"/></geometry>
      <material name="red"><color rgba="0.85 0.2 0.2 1"/></material>
    </collision>
  </link>
  <joint name="slide" type="prismatic">
    <parent link="case"/><child link="drawer"/><origin xyz="0 0 0.25"/><axis xyz="-1 0 0"/>
    <limit lower="0" upper="0.22"/><dynamics damping="5" friction="2"/>
  </joint>
  <joint name="screw" type="fixed"><parent link="drawer"/><child link="handle"/><origin xyz="-0.21 0 0"/></joint>
</robot>
