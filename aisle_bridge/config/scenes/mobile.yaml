# The desk scene with its arm on a base that drives: `base_cmd` in, `base_pose` and `base_scan` out.
extends: desk
embodiment: mobile

mobile:
  scan: {n: 36, angle_min: -3.14159, angle_max: 3.14159, range_max: 5}
