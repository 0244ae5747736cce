# A request for one motion. A dry-run and an approval count only for an intent whose id, robot, capability, x, yaw and
# duration are all the same.

# 1 to 200 printable characters, chosen by the caller. An id moves the robot at most once, ever.
string intent_id

# Empty means the robot of the bridge's profile.
string robot_id

# "walk" or "run", or a capability's full id such as "control.high.walk".
string capability

# Forward command, as a fraction of the gait's full speed (see `gaits` in the profile). Negative is backward.
# NaN and infinity are refused. The E1's profile allows -0.25 to 0.25.
float64 x

# Turn command, as a fraction of the gait's full turn rate. Positive is to the left. The E1's profile allows -0.5 to 0.5.
float64 yaw

# Milliseconds from the command to the stop. The E1's profile allows 1 to 1500.
# DEFAULT_DURATION stands for the gait's default: 1000 for a walk and 800 for a run.
int64 DEFAULT_DURATION=-1
int64 duration_ms -1

# Who asks. Recorded, never trusted.
string requester
