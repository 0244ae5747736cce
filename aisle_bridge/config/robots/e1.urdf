<?xml version="1.0"?>
<!-- A Noetix E1 in primitive shapes. Masses, inertias, joint frames and ranges are the vendor's figures, rounded and made
     symmetric; the shapes are ours. Joints are named as in the robot's telemetry. -->
<robot name="e1">
  <material name="shell"><color rgba="0.88 0.9 0.92 1"/></material>
  <material name="dark"><color rgba="0.2 0.22 0.26 1"/></material>

  <link name="pelvis">
    <inertial><mass value="3.0"/><origin xyz="0.043 0 -0.004"/>
      <inertia ixx="0.0067" iyy="0.0027" izz="0.0068" ixy="0" ixz="0.0009" iyz="0"/></inertial>
    <visual><origin xyz="0.04 0 -0.005"/><geometry><box size="0.13 0.22 0.08"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0.04 0 -0.005"/><geometry><box size="0.13 0.22 0.08"/></geometry></collision>
  </link>

  <joint name="waist_1_joint" type="revolute">
    <parent link="pelvis"/><child link="waist"/><origin xyz="0.039 0 0.027" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-1.57" upper="1.57" effort="60" velocity="12"/>
  </joint>
  <link name="waist">
    <inertial><mass value="1.0"/><origin xyz="-0.004 0 0.05"/>
      <inertia ixx="0.00055" iyy="0.0005" izz="0.00061" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.04"/><geometry><cylinder radius="0.045" length="0.08"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="waist_2_joint" type="revolute">
    <parent link="waist"/><child link="torso"/><origin xyz="0 0 0.061" rpy="0 0 0"/>
    <axis xyz="1 0 0"/><limit lower="-0.52" upper="0.52" effort="60" velocity="12"/>
  </joint>
  <link name="torso">
    <inertial><mass value="7.1"/><origin xyz="0.006 0 0.151"/>
      <inertia ixx="0.056" iyy="0.035" izz="0.032" ixy="0" ixz="0.0013" iyz="0"/></inertial>
    <visual><origin xyz="0.005 0 0.16"/><geometry><box size="0.15 0.21 0.28"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.005 0 0.16"/><geometry><box size="0.15 0.21 0.28"/></geometry></collision>
    <visual><origin xyz="0.01 0 0.4"/><geometry><sphere radius="0.085"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.075 0 0.41"/><geometry><box size="0.04 0.11 0.04"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="arm_l1_joint" type="revolute">
    <parent link="torso"/><child link="left_shoulder"/><origin xyz="-0.001 0.105 0.253" rpy="0.175 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-2.84" upper="2.84" effort="20" velocity="12"/>
  </joint>
  <link name="left_shoulder">
    <inertial><mass value="1.09"/><origin xyz="0 0.024 0"/>
      <inertia ixx="0.00052" iyy="0.00059" izz="0.00051" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0.045 0"/><geometry><sphere radius="0.045"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="arm_l2_joint" type="revolute">
    <parent link="left_shoulder"/><child link="left_upper_arm"/><origin xyz="0 0.063 0" rpy="-0.175 0 0"/>
    <axis xyz="1 0 0"/><limit lower="-0.08" upper="2.27" effort="20" velocity="12"/>
  </joint>
  <link name="left_upper_arm">
    <inertial><mass value="0.86"/><origin xyz="0 0.034 -0.072"/>
      <inertia ixx="0.00095" iyy="0.00077" izz="0.00046" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0.035 -0.05"/><geometry><cylinder radius="0.035" length="0.11"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="arm_l3_joint" type="revolute">
    <parent link="left_upper_arm"/><child link="left_elbow"/><origin xyz="0 0.04 -0.105" rpy="0.087 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.62" upper="2.62" effort="20" velocity="12"/>
  </joint>
  <link name="left_elbow">
    <inertial><mass value="0.69"/><origin xyz="0.013 0.003 -0.091"/>
      <inertia ixx="0.00058" iyy="0.00076" izz="0.00034" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.008 0 -0.055"/><geometry><cylinder radius="0.032" length="0.1"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="arm_l4_joint" type="revolute">
    <parent link="left_elbow"/><child link="left_forearm"/><origin xyz="0.02 0 -0.105" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-2.44" upper="0" effort="20" velocity="12"/>
  </joint>
  <link name="left_forearm">
    <inertial><mass value="0.68"/><origin xyz="-0.009 0 -0.069"/>
      <inertia ixx="0.00061" iyy="0.0007" izz="0.00033" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="-0.008 0 -0.055"/><geometry><cylinder radius="0.03" length="0.11"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="arm_l5_joint" type="revolute">
    <parent link="left_forearm"/><child link="left_hand"/><origin xyz="-0.01 0 -0.111" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.8" upper="2.8" effort="20" velocity="12"/>
  </joint>
  <link name="left_hand">
    <inertial><mass value="0.68"/><origin xyz="0.003 0 -0.115"/>
      <inertia ixx="0.00093" iyy="0.00107" izz="0.00037" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.08"/><geometry><box size="0.05 0.035 0.16"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="leg_l1_joint" type="revolute">
    <parent link="pelvis"/><child link="left_hip"/><origin xyz="0.028 0.09 -0.025" rpy="0 0.7855 0"/>
    <axis xyz="0 0 1"/><limit lower="-0.7" upper="0.93" effort="80" velocity="12"/>
  </joint>
  <link name="left_hip">
    <inertial><mass value="1.3"/><origin xyz="-0.017 0 -0.067"/>
      <inertia ixx="0.0022" iyy="0.0013" izz="0.0012" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="-0.01 0 -0.05"/><geometry><cylinder radius="0.04" length="0.09"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="leg_l2_joint" type="revolute">
    <parent link="left_hip"/><child link="left_hip_yoke"/><origin xyz="0.002 0 -0.085" rpy="0 0 0"/>
    <axis xyz="1 0 0"/><limit lower="-0.7" upper="0.61" effort="80" velocity="12"/>
  </joint>
  <link name="left_hip_yoke">
    <inertial><mass value="1.85"/><origin xyz="0.085 -0.016 0"/>
      <inertia ixx="0.0018" iyy="0.0038" izz="0.0023" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.06 -0.01 0"/><geometry><box size="0.14 0.07 0.07"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="leg_l3_joint" type="revolute">
    <parent link="left_hip_yoke"/><child link="left_thigh"/><origin xyz="0.099 0 0" rpy="0 -0.7855 0"/>
    <axis xyz="0 1 0"/><limit lower="-1.48" upper="0.87" effort="120" velocity="12"/>
  </joint>
  <link name="left_thigh">
    <inertial><mass value="3.79"/><origin xyz="0.014 0.041 -0.042"/>
      <inertia ixx="0.0176" iyy="0.0218" izz="0.0053" ixy="0" ixz="0.0027" iyz="0"/></inertial>
    <visual><origin xyz="0.012 0.03 -0.1"/><geometry><box size="0.1 0.08 0.26"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="leg_l4_joint" type="revolute">
    <parent link="left_thigh"/><child link="left_shin"/><origin xyz="0.022 0 -0.254" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="0" upper="2.36" effort="120" velocity="12"/>
  </joint>
  <link name="left_shin">
    <inertial><mass value="3.41"/><origin xyz="0.011 0.019 -0.122"/>
      <inertia ixx="0.0176" iyy="0.0185" izz="0.0017" ixy="0" ixz="-0.0006" iyz="0"/></inertial>
    <visual><origin xyz="0 0.018 0"/><geometry><sphere radius="0.05"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0.018 0"/><geometry><sphere radius="0.05"/></geometry></collision>
    <visual><origin xyz="0.005 0.018 -0.16"/><geometry><box size="0.065 0.06 0.27"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="leg_l5_joint" type="revolute">
    <parent link="left_shin"/><child link="left_ankle"/><origin xyz="0 0.018 -0.315" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-1.01" upper="0.42" effort="70" velocity="12"/>
  </joint>
  <link name="left_ankle">
    <inertial><mass value="0.06"/><origin xyz="0 0 0"/>
      <inertia ixx="1e-05" iyy="2e-06" izz="1e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.035"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="leg_l6_joint" type="revolute">
    <parent link="left_ankle"/><child link="left_foot"/><origin xyz="0 0 0" rpy="0 0 0"/>
    <axis xyz="1 0 0"/><limit lower="-0.26" upper="0.26" effort="70" velocity="12"/>
  </joint>
  <link name="left_foot">
    <inertial><mass value="0.85"/><origin xyz="0.0095 0 -0.027"/>
      <inertia ixx="0.00025" iyy="0.0012" izz="0.0013" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.025 0 -0.041"/><geometry><box size="0.2 0.065 0.04"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0.025 0 -0.041"/><geometry><box size="0.2 0.065 0.04"/></geometry></collision>
  </link>

  <joint name="arm_r1_joint" type="revolute">
    <parent link="torso"/><child link="right_shoulder"/><origin xyz="-0.001 -0.105 0.253" rpy="-0.175 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-2.84" upper="2.84" effort="20" velocity="12"/>
  </joint>
  <link name="right_shoulder">
    <inertial><mass value="1.09"/><origin xyz="0 -0.024 0"/>
      <inertia ixx="0.00052" iyy="0.00059" izz="0.00051" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 -0.045 0"/><geometry><sphere radius="0.045"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="arm_r2_joint" type="revolute">
    <parent link="right_shoulder"/><child link="right_upper_arm"/><origin xyz="0 -0.063 0" rpy="0.175 0 0"/>
    <axis xyz="1 0 0"/><limit lower="-2.27" upper="0.08" effort="20" velocity="12"/>
  </joint>
  <link name="right_upper_arm">
    <inertial><mass value="0.86"/><origin xyz="0 -0.034 -0.072"/>
      <inertia ixx="0.00095" iyy="0.00077" izz="0.00046" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 -0.035 -0.05"/><geometry><cylinder radius="0.035" length="0.11"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="arm_r3_joint" type="revolute">
    <parent link="right_upper_arm"/><child link="right_elbow"/><origin xyz="0 -0.04 -0.105" rpy="-0.087 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.62" upper="2.62" effort="20" velocity="12"/>
  </joint>
  <link name="right_elbow">
    <inertial><mass value="0.69"/><origin xyz="0.013 -0.003 -0.091"/>
      <inertia ixx="0.00058" iyy="0.00076" izz="0.00034" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.008 0 -0.055"/><geometry><cylinder radius="0.032" length="0.1"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="arm_r4_joint" type="revolute">
    <parent link="right_elbow"/><child link="right_forearm"/><origin xyz="0.02 0 -0.105" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-2.44" upper="0" effort="20" velocity="12"/>
  </joint>
  <link name="right_forearm">
    <inertial><mass value="0.68"/><origin xyz="-0.009 0 -0.069"/>
      <inertia ixx="0.00061" iyy="0.0007" izz="0.00033" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="-0.008 0 -0.055"/><geometry><cylinder radius="0.03" length="0.11"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="arm_r5_joint" type="revolute">
    <parent link="right_forearm"/><child link="right_hand"/><origin xyz="-0.01 0 -0.111" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.8" upper="2.8" effort="20" velocity="12"/>
  </joint>
  <link name="right_hand">
    <inertial><mass value="0.68"/><origin xyz="0.003 0 -0.115"/>
      <inertia ixx="0.00093" iyy="0.00107" izz="0.00037" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.08"/><geometry><box size="0.05 0.035 0.16"/></geometry><material name="dark"/></visual>
  </link>

  <joint name="leg_r1_joint" type="revolute">
    <parent link="pelvis"/><child link="right_hip"/><origin xyz="0.028 -0.09 -0.025" rpy="0 0.7855 0"/>
    <axis xyz="0 0 1"/><limit lower="-0.93" upper="0.7" effort="80" velocity="12"/>
  </joint>
  <link name="right_hip">
    <inertial><mass value="1.3"/><origin xyz="-0.017 0 -0.067"/>
      <inertia ixx="0.0022" iyy="0.0013" izz="0.0012" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="-0.01 0 -0.05"/><geometry><cylinder radius="0.04" length="0.09"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="leg_r2_joint" type="revolute">
    <parent link="right_hip"/><child link="right_hip_yoke"/><origin xyz="0.002 0 -0.085" rpy="0 0 0"/>
    <axis xyz="1 0 0"/><limit lower="-0.61" upper="0.7" effort="80" velocity="12"/>
  </joint>
  <link name="right_hip_yoke">
    <inertial><mass value="1.85"/><origin xyz="0.085 0.016 0"/>
      <inertia ixx="0.0018" iyy="0.0038" izz="0.0023" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.06 0.01 0"/><geometry><box size="0.14 0.07 0.07"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="leg_r3_joint" type="revolute">
    <parent link="right_hip_yoke"/><child link="right_thigh"/><origin xyz="0.099 0 0" rpy="0 -0.7855 0"/>
    <axis xyz="0 1 0"/><limit lower="-1.48" upper="0.87" effort="120" velocity="12"/>
  </joint>
  <link name="right_thigh">
    <inertial><mass value="3.79"/><origin xyz="0.014 -0.041 -0.042"/>
      <inertia ixx="0.0176" iyy="0.0218" izz="0.0053" ixy="0" ixz="0.0027" iyz="0"/></inertial>
    <visual><origin xyz="0.012 -0.03 -0.1"/><geometry><box size="0.1 0.08 0.26"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="leg_r4_joint" type="revolute">
    <parent link="right_thigh"/><child link="right_shin"/><origin xyz="0.022 0 -0.254" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="0" upper="2.36" effort="120" velocity="12"/>
  </joint>
  <link name="right_shin">
    <inertial><mass value="3.41"/><origin xyz="0.011 -0.019 -0.122"/>
      <inertia ixx="0.0176" iyy="0.0185" izz="0.0017" ixy="0" ixz="-0.0006" iyz="0"/></inertial>
    <visual><origin xyz="0 -0.018 0"/><geometry><sphere radius="0.05"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 -0.018 0"/><geometry><sphere radius="0.05"/></geometry></collision>
    <visual><origin xyz="0.005 -0.018 -0.16"/><geometry><box size="0.065 0.06 0.27"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="leg_r5_joint" type="revolute">
    <parent link="right_shin"/><child link="right_ankle"/><origin xyz="0 -0.018 -0.315" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-1.01" upper="0.42" effort="70" velocity="12"/>
  </joint>
  <link name="right_ankle">
    <inertial><mass value="0.06"/><origin xyz="0 0 0"/>
      <inertia ixx="1e-05" iyy="2e-06" izz="1e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.035"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="leg_r6_joint" type="revolute">
    <parent link="right_ankle"/><child link="right_foot"/><origin xyz="0 0 0" rpy="0 0 0"/>
    <axis xyz="1 0 0"/><limit lower="-0.26" upper="0.26" effort="70" velocity="12"/>
  </joint>
  <link name="right_foot">
    <inertial><mass value="0.85"/><origin xyz="0.0095 0 -0.027"/>
      <inertia ixx="0.00025" iyy="0.0012" izz="0.0013" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.025 0 -0.041"/><geometry><box size="0.2 0.065 0.04"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0.025 0 -0.041"/><geometry><box size="0.2 0.065 0.04"/></geometry></collision>
  </link>
</robot>
