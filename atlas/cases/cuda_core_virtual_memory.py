"""Creates a VirtualMemoryResource of cuda-core, allocates 8 MiB, closes that and drops the resource."""

from life_cycle import loop

try:
    from cuda.core import Device, VirtualMemoryResource
except ImportError:  # They were experimental before 0.5.
    from cuda.core.experimental import Device, VirtualMemoryResource

device = Device(0)
device.set_current()


def create():
    return VirtualMemoryResource(device)


def use(resource):
    buffer = VirtualMemoryResource.allocate(resource, 8 << 20)
    buffer.close()


setup, step = loop(create, use)
