# The record of one request. A motion's receipt is published twice: when it is accepted, and when it has ended.

# Empty means that there is no receipt.
string receipt_id

# x, yaw and duration_ms are 0 unless the request was a well-formed walk or run.
Intent intent

Verdict verdict

# "Denied", "WaitingForDryRun", "WaitingForApproval", "ReadyForExecution", "Executed" or "Failed".
# "Executed" alone does not say that a motion has finished: read `outcome`.
string status

# Empty unless the intent was dispatched. Then "running", and at last "completed" or what cut the motion short:
#   emergency-stop     a stop arrived
#   deactivated        the node was deactivated or shut down
#   stale-telemetry    the robot fell silent
#   tilt, motor-error, robot-error
#                      the robot reported a fault
#   heartbeat-missed   the bridge stalled for longer than the profile's heartbeat_ms
#   link-failed        the link did not take the command, or broke
#   stop-undelivered   the link did not take the stop, so the robot may still be moving
#   interrupted        the bridge died; written at its next start
# A link can add its own, and a refusal code means that the motion was cancelled before the robot was commanded.
string outcome

# Why the status is "Failed", with the vendor's words if there were any.
string error

# The bridge's wall clock. `ended` is 0 while unknown.
builtin_interfaces/Time started
builtin_interfaces/Time ended

# Milliseconds from the command to the stop. -1 while unknown, and for anything but a motion.
int64 moved_ms -1

# Where a simulated robot ended, in its frame at the start: metres forward, metres left and radians to the left. Empty
# for any other robot. It is the pose at the stop until `at_rest` is true, when the receipt is published once more.
float64[] end_pose
bool at_rest

# The evidence that the request made or used.
string dry_run_id
string approval_id

# Files or addresses that the link left behind.
string[] artifact_paths
