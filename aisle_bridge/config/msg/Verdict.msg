# What the safety gate decided about an intent, at the time of a request.

# "Allow", "DryRunRequired", "ApprovalRequired" or "Deny". Empty means that the gate was not reached.
string decision

# The Bridge Protocol's name for the rule that decided, such as "StaleTelemetry".
string reason

# The exact cause: "safe", or one of the refusal codes in SubmitIntent.srv.
string code

# The cause as a sentence.
string detail
