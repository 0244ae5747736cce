"""The OpenGL devices that Genesis could draw on, found as it finds them, but without needing it."""

from ctypes import CDLL, CFUNCTYPE, byref, c_char_p, c_int, c_uint, c_void_p
from typing import Any

_PLATFORM_DEVICE, _VENDOR, _EXTENSIONS = 0x313F, 0x3053, 0x3055
_MAX_DEVICES = 32


def devices(hardware_only: bool = False) -> list[str]:
    """The vendor of each EGL device that starts. Without the libraries there is none."""
    try:
        CDLL("libGL.so.1")
        CDLL("libXrender.so.1")  # Genesis's viewer library needs it to be imported at all
        address_of = CDLL("libEGL.so.1").eglGetProcAddress
    except OSError:
        return []
    address_of.restype = c_void_p

    def call(name: str, result: Any, *arguments: Any) -> Any:
        address = address_of(name.encode())
        return address and CFUNCTYPE(result)(address)(*arguments)

    handles, count, found = (c_void_p * _MAX_DEVICES)(), c_int(), []
    call("eglQueryDevicesEXT", c_uint, _MAX_DEVICES, handles, byref(count))
    for device in map(c_void_p, handles[: count.value]):
        software = b"EGL_MESA_device_software" in (
            call("eglQueryDeviceStringEXT", c_char_p, device, _EXTENSIONS) or b""
        )
        if software and hardware_only:
            continue
        display = c_void_p(call("eglGetPlatformDisplayEXT", c_void_p, _PLATFORM_DEVICE, device, None))
        if call("eglInitialize", c_uint, display, None, None):
            vendor = call("eglQueryString", c_char_p, display, _VENDOR).decode()
            found.append(f"{vendor} (software)" if software else vendor)
    return found
