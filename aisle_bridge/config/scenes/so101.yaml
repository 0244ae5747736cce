# An SO-101 arm at a low shelf of medicine boxes. The robot's file is yours to supply: it is
# Simulation/SO101/so101_new_calib.urdf of TheRobotStudio's SO-ARM100 repository, with the meshes beside it.
#
#   aisle scene --robot so101_new_calib.urdf --embodiment so101
embodiment: so101

robot:
  joints:
    shoulder_pan: {home: 0}
    shoulder_lift: {home: 0}
    elbow_flex: {home: 0}
    wrist_flex: {home: 0}
    wrist_roll: {home: 0}
    # These gains keep the motor at its effort limit, so with the URDF's undamped joint the jaw would swing for seconds.
    gripper: {home: 1.74533, kp: 998.22, kv: 2.731, armature: 0.028, damping: 0.6}
  gripper: {joints: [gripper], open: 1.74533, closed: -0.174533}
  tool: {link: gripper_link, pos: [-0.0079, -0.000218121, -0.0981274], rpy: [0, 3.14159, 0]}
  concave: [gripper_link, moving_jaw_so101_v1_link]  # the hull of a jaw would fill the gap that a box goes into

objects:
  lower_board: {box: [0.30, 0.68, 0.02], pos: [0.40, 0, 0.045], fixed: true, friction: 0.6, color: [0.62, 0.48, 0.33]}
  upper_board: {box: [0.01, 0.68, 0.02], pos: [0.545, 0, 0.24], fixed: true, friction: 0.6, color: [0.72, 0.58, 0.41]}
  tray: {box: [0.12, 0.14, 0.08], pos: [0.16, -0.16, 0.04], fixed: true, friction: 0.7, color: [0.80, 0.82, 0.85]}
  amoxicillin: {box: [0.060, 0.040, 0.100], density: 250, friction: 0.8, color: [0.85, 0.20, 0.20]}
  ibuprofen: {box: [0.055, 0.035, 0.090], density: 250, friction: 0.8, color: [0.95, 0.60, 0.10]}
  cetirizine: {box: [0.065, 0.030, 0.110], density: 250, friction: 0.8, color: [0.20, 0.55, 0.85]}
  omeprazole: {box: [0.050, 0.045, 0.085], density: 250, friction: 0.8, color: [0.55, 0.30, 0.70]}
  metformin: {box: [0.070, 0.035, 0.095], density: 250, friction: 0.8, color: [0.25, 0.70, 0.35]}

placement:
  levels:
    - {board: lower_board}
  slots: [[0.302, -0.28], [0.416, -0.14], [0.302, 0], [0.416, 0.14], [0.302, 0.28]]
  drop_off: tray
  reach: 0.540
  pregrasp_tilt: 3.1416  # five joints cannot point the tool straight down that far out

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
