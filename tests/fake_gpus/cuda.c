/* A stand-in for a Xavier's libcuda.so.1, which can describe its GPU and do nothing else. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, NO_DEVICE = 100 };

int cuInit(unsigned flags) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    printf("NvRmMemInit: a message without an end");
    return !visible || !strcmp(visible, "0") ? SUCCESS : NO_DEVICE;
}

int cuDriverGetVersion(int *version) { return *version = 11040, SUCCESS; }
int cuDeviceGetCount(int *count) { return *count = 1, SUCCESS; }
int cuDeviceGet(int *device, int index) { return *device = index, SUCCESS; }
int cuDeviceGetName(char *name, int size, int device) { return snprintf(name, size, "Xavier"), SUCCESS; }
int cuDeviceGetUuid(char *bytes, int device) { return memset(bytes, 0x3a, 16), SUCCESS; }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    return *value = attribute == 75 ? 7 : attribute == 76 ? 2 : attribute == 18, SUCCESS;
}
