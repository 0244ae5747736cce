"""The Noetix E1: its links, the process that commands it, its emulator and its walking policy.

The link process, the emulator and the survey run under an interpreter of their own, often the one that the vendor's
binding was built for. So what they import must run on Python 3.10 with nothing but `cyclonedds` installed.
"""
