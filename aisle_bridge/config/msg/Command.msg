# A command on one of the caller's outputs. Of several for one port and env in a turn, the last wins.

string port        # joint_cmd: PD targets in rad or m, in the order of bridge_info's joints.
                   # gripper_cmd: 0 open to 1 closed. base_cmd: m/s and rad/s.
int32 env_id -2    # Needed in a scene with several envs. -1 means that `values` has a row for each.
float32[] values
