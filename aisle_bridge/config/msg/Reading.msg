# A message of float32 values on one of the caller's inputs.

string port        # The input's name, such as joint_state.
int32 env_id       # -1 means that `values` has a row for each env.
uint64 seq
float32[] values   # Metres and radians; quaternions are xyzw.
string meta        # A JSON object, or empty.
