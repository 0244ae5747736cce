# A Panda in front of a cabinet that each episode puts somewhere else.
robot:
  file: genesis://xml/franka_emika_panda/panda.xml
  joints:
    joint1: {home: 0}
    joint2: {home: -0.785}
    joint3: {home: 0}
    joint4: {home: -2.356}
    joint5: {home: 0}
    joint6: {home: 1.571}
    joint7: {home: 0.785}
    finger_joint1: {home: 0.04, kp: 2000, kv: 100}
  gripper: {joints: [finger_joint1], open: 0.04, closed: 0}
  tool: {link: hand, pos: [0, 0, 0.103]}

sensors:
  handle: {type: pose, mount: cabinet_handle}

objects:
  cabinet:
    file: cabinet.urdf
    fixed: true
    pos: {uniform: [[0.7, -0.2, 0], [0.82, 0.2, 0]]}
    rpy: [0, 0, {uniform: [-0.4, 0.4]}]

cameras:
  side: {resolution: [640, 480], fov_deg: 45, pos: [0.1, -1.3, 0.9], look_at: [0.45, 0, 0.3], rates: {rgb: 25}}

substeps: 1
