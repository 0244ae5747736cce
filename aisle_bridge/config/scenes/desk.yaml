# A Franka arm at a two-level shelf of medicine boxes, with a tray beside it. Metres, radians, quaternions xyzw.
embodiment: franka
substeps: 1  # its file asks for five, and the boxes are picked as well with one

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
    # The asset drives the fingers through a tendon, so they need gains of their own. Softer ones let a box tilt.
    finger_joint1: {home: 0.04, kp: 2000, kv: 100}
    finger_joint2: {home: 0.04, kp: 2000, kv: 100}
  gripper: {joints: [finger_joint1, finger_joint2], open: 0.04, closed: 0}
  tool: {link: hand}
  self_collision: all  # it folds into itself with every joint at 0, so the default would leave real pairs out

objects:
  lower_board: {box: [0.36, 0.66, 0.02], pos: [0.50, 0, 0.05], fixed: true, friction: 0.6, color: [0.62, 0.48, 0.33]}
  upper_board: {box: [0.12, 0.66, 0.02], pos: [0.62, 0, 0.32], fixed: true, friction: 0.6, color: [0.72, 0.58, 0.41]}
  tray: {box: [0.20, 0.28, 0.04], pos: [0.35, -0.45, 0.02], fixed: true, friction: 0.7, color: [0.80, 0.82, 0.85]}
  amoxicillin: {box: [0.060, 0.040, 0.100], density: 250, friction: 0.8, color: [0.85, 0.20, 0.20]}
  ibuprofen: {box: [0.055, 0.035, 0.090], density: 250, friction: 0.8, color: [0.95, 0.60, 0.10]}
  cetirizine: {box: [0.065, 0.030, 0.110], density: 250, friction: 0.8, color: [0.20, 0.55, 0.85]}
  omeprazole: {box: [0.050, 0.045, 0.085], density: 250, friction: 0.8, color: [0.55, 0.30, 0.70]}
  metformin: {box: [0.070, 0.035, 0.095], density: 250, friction: 0.8, color: [0.25, 0.70, 0.35]}

# Each reset stands the objects that have no `pos` on these boards, where its seed says.
placement:
  levels:
    - {board: lower_board, x: [0.32, 0.46]}  # the part that the upper board leaves open from above
    - {board: upper_board}
  drop_off: tray
  reach: 0.855

cameras:
  overhead:
    resolution: [640, 480]
    fov_deg: 55
    pos: [0.55, 0, 1.20]
    look_at: [0.55, 0, 0.20]
    rates: {rgb: 30, depth: 15, seg: 15}
  wrist:
    resolution: [320, 240]
    fov_deg: 70
    mount: tool
    pos: [0, 0, 0.05]
    rates: {rgb: 30}
