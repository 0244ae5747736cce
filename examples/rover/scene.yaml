# A rover at one end of a room. Each episode puts six obstacles somewhere between it and the other end.
robot:
  file: rover.urdf
  fixed: false
  pos: [-2.5, 0, 0.08]
  drive: {left: [left_wheel], right: [right_wheel]}
  friction: {front_caster: 0.01, rear_caster: 0.01}

sensors:
  scan: {type: lidar, mount: laser, hz: 10, n: 180, range_max: 4, noise: 0.005}
  bumper: {type: contact, mount: base_link}

objects:
  north: &wall {box: [6.2, 0.1, 0.3], pos: [0, 2.05, 0.15], fixed: true}
  south: {<<: *wall, pos: [0, -2.05, 0.15]}
  west: &end {box: [0.1, 4, 0.3], pos: [-3.05, 0, 0.15], fixed: true}
  east: {<<: *end, pos: [3.05, 0, 0.15], color: [0.25, 0.7, 0.35]}
  pillar_1: &pillar
    cylinder: [0.2, 0.5]
    pos: &anywhere {uniform: [[-1.6, -1.6, 0.25], [1.8, 1.6, 0.25]]}
    fixed: true
    color: [0.2, 0.55, 0.85]
  pillar_2: *pillar
  pillar_3: *pillar
  crate_1: &crate
    box: [0.4, 0.4, 0.5]
    pos: *anywhere
    rpy: [0, 0, {uniform: [0, 1.57]}]
    fixed: true
    color: [0.62, 0.48, 0.33]
  crate_2: *crate
  crate_3: *crate

cameras:
  room: {resolution: [640, 480], fov_deg: 50, pos: [-1.5, -4.2, 5], look_at: [0, 0, 0], rates: {rgb: 10}}

dt: 0.02
substeps: 2
