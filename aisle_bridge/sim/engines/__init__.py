"""The physics engines. Only the packages in here import one."""
