# All that the nodes of a graph say to each other. This file is the whole protocol of a participant.
#
# TOPICS, below the bridge's name (/sim_bridge), all reliable, transient-local and keep-last 8:
#   nodes/NAME   Only the node NAME publishes here. The bridge's own is nodes/bridge.
#   ports/PORT   The bridge's camera ports and oracle_state, which do not ride on its watermark.
# A node listens to nodes/SENDER for each sender of one of its inputs, to nodes/bridge if it has no forward input
# (one without `episodic: true`), and to ports/PORT for each such port that it consumes.
#
# HANDSHAKE, when `status` (RunStatus) shows STARTING with an epoch that is new to the node:
#   1. Forget the last run, and publish HELLO.
#   2. Wait for a HELLO or READY of this epoch on each topic that you listen to. It may arrive before the status
#      does. Ignore messages of earlier epochs.
#   3. Publish READY. Turn 0 opens when every participant has, and may arrive at any time from now on.
#
# TURN k, for every k, even when there is nothing to do:
#   1. Wait for the CLOSE of turn k from each forward sender (the bridge, if you have none), for the CLOSE of
#      turn k-1 from each episodic sender (none in turn 0), and for as many payloads on each of your inputs as
#      those count. Topics are not ordered among each other: keep what arrives early.
#   2. Handle the payloads by input name, then by seq.
#   3. Publish one CLOSE with the stamp of turn k, which holds all that you send.
# Anything else is a fault: it ends the run, names the node, and leaves physics untouched.

uint8 CLOSE=0   # The sender has finished its turn.
uint8 DATA=1    # Payloads of one turn on ports/PORT. Only stamp, sender and payloads are set.
uint8 HELLO=2   # Only stamp.turn_epoch and sender are set.
uint8 READY=3   # The same, and `note` may hold RunStatus.plan as the node knows it, to be compared (TURN_PLAN_STALE).
uint8 FAULT=4   # Ends the run. `note` is the cause: text, or JSON with code, node, port, turn and detail.

Stamp stamp
int64 work_ns             # Wall time spent on the turn. Optional; only ever reported.
uint32 consumed           # How many input payloads the sender handled in this turn (EARLY_WATERMARK if not all).
uint8 kind
bool shutdown             # End the run when this turn is complete, without another step.
string sender             # The node's name in the graph.
string note
string[] closed_outputs   # Every output of the node in the graph, in byte order (BAD_WATERMARK).
int32[] emitted_counts    # How many payloads it sent on each of them in this turn, zeros included.
Payload[] payloads        # A participant's CLOSE holds all of them.
