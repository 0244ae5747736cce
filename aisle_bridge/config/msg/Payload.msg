# One message on one port: an array of numbers, and JSON values beside it.

int32 ALL_ENVS=-1   # The array has one row for each env.
int32 NO_ENV=-2     # Allowed in a scene with one env. With more, the bridge refuses it (BAD_ENV).

Stamp stamp         # The turn in which it is sent.
uint64 seq          # From 1, rising with each message on this port and env_id for the whole epoch (BAD_SEQ).
int32 env_id -2
string port         # The sender's output.
string dtype        # bool, int8 to int64, uint8 to uint64, float16, float32 or float64.
uint32[] shape      # An image is [height, width] or [height, width, 3]. Empty means a single number.
string meta         # A JSON object, or empty.
uint8[] data        # Row-major and little-endian. Its length must fit dtype and shape (BAD_PAYLOAD).
