"""The dead-man stop: a small process beside the bridge, which stops the robot when the bridge dies or freezes.

It is called the link process. It may run under the interpreter that a vendor's binding was built for, so `child`,
`process` and `switch` must run on Python 3.10 and import only the standard library.
"""
