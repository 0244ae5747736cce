# Pick and place: find the named box by camera, and stand it in the tray.
scene: desk
perception: L1

nodes:
  client:
    class: aisle_bridge.demo.client:EpisodeClient
    params: {reset_mode: 0}  # with 1, the arm puts the box back between episodes
    inputs:
      episode_result: {from: verifier/episode_result, episodic: true}
      feedback: {from: trajectory/feedback, episodic: true}
      reset_done: {from: reset_service/reset_done, episodic: true}
      reset_refused: {from: reset_service/reset_refused, episodic: true}
    outputs: [goal, reset]

  reset_service:
    class: aisle_bridge.demo.reset:ResetService
    inputs:
      color: bridge/rgb_overhead
      depth: bridge/depth_overhead
      done: bridge/reset_done
      joint_state: bridge/joint_state
      reset: client/reset
    outputs: [joint_cmd, reset_done, reset_refused, teleport]

  perception:
    class: aisle_bridge.demo.perception:Perception
    inputs:
      depth: bridge/depth_overhead
      goal: client/goal
      seg: bridge/seg_overhead
    outputs: [boxes]

  planner:
    class: aisle_bridge.demo.planner:Planner
    inputs:
      boxes: perception/boxes
    outputs: [waypoints]

  trajectory:
    class: aisle_bridge.demo.trajectory:Trajectory
    inputs:
      goal: client/goal
      joint_state: bridge/joint_state
      reset_done: reset_service/reset_done
      violation: {from: guard/violation, episodic: true}
      waypoints: planner/waypoints
    outputs: [feedback, gripper_cmd, joint_cmd]

  guard:
    class: aisle_bridge.demo.guard:LimitGuard
    inputs:
      after_teleport: bridge/reset_done
      behavioral_cmd: reset_service/joint_cmd
      gripper_cmd: trajectory/gripper_cmd
      joint_cmd: trajectory/joint_cmd
    outputs: [gripper_cmd, joint_cmd, violation]

  verifier:
    class: aisle_bridge.demo.verifier:Verifier
    verifier: true
    inputs:
      goal: client/goal
      gripper_state: bridge/gripper_state
      oracle_state: bridge/oracle_state
    outputs: [episode_result]

  # Nothing that it does can reach the bridge, which makes it a tap: it can never hold up a turn.
  video:
    class: aisle_bridge.demo.video:Video
    inputs:
      overhead: bridge/rgb_overhead
      wrist: bridge/rgb_wrist

bridge:
  inputs:
    episode_result: verifier/episode_result
    gripper_cmd: guard/gripper_cmd
    joint_cmd: guard/joint_cmd
    reset: reset_service/teleport
