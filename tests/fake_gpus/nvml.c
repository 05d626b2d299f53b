/* A stand-in for libnvidia-ml.so.1. The folder $FAKE_GPUS holds its state, which a test can change at any time:
 * N.model names GPU N, and N.lost, N.hot, N.capped and N.busy take effect by existing.
 * N.reasons, N.mhz, N.pstate and N.percent hold a number, N.compute and N.graphics pids, and N.shares pairs of a pid
 * and its percentage. Without its file, a reading is not supported or has a plain value.
 * N.uuid replaces the UUID, and 0.driver the version. N.tegra makes NVML as poor as a Jetson's, and N.vague poorer. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, GPU_IS_LOST = 15 };
enum { POWER_CAP = 0x4, THERMAL_SLOWDOWN = 0x20, TOP_MHZ = 2000 };

typedef unsigned long Device; /* the index plus one */
typedef struct { unsigned pid; unsigned long long bytes; unsigned instance[2]; } Process;
typedef struct { unsigned pid; unsigned long long time; unsigned sm, others[3]; } Sample;

static FILE *open_state(Device device, const char *kind) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%lu.%s", getenv("FAKE_GPUS"), device - 1, kind);
    return fopen(path, "r");
}

static int is(Device device, const char *kind) {
    FILE *file = open_state(device, kind);
    return file && !fclose(file);
}

static int answer(Device device) { return is(device, "lost") ? GPU_IS_LOST : SUCCESS; }
static int unless_tegra(Device device) { return is(device, "tegra") ? NOT_SUPPORTED : answer(device); }

/* Returns how many numbers the file holds, or -1 if there is no file. */
static int numbers(Device device, const char *kind, unsigned *found, int room) {
    FILE *file = open_state(device, kind);
    int count = 0;
    while (file && count < room && fscanf(file, "%u", found + count) == 1) count++;
    return file && !fclose(file) ? count : -1;
}

static int number(Device device, const char *kind, unsigned *found) {
    return numbers(device, kind, found, 1) == 1 ? answer(device) : NOT_SUPPORTED;
}

static int line(Device device, const char *kind, char *text, unsigned size) {
    FILE *file = open_state(device, kind);
    int found = file && fgets(text, size, file);
    return file && !fclose(file) && found;
}

int nvmlInit_v2(void) { return SUCCESS; }
int nvmlInitWithFlags(unsigned flags) { return SUCCESS; }
const char *nvmlErrorString(int code) { return "Unknown Error"; }
int nvmlSystemGetDriverVersion(char *text, unsigned size) {
    return line(1, "driver", text, size) || snprintf(text, size, "580.65.06"), SUCCESS;
}
int nvmlSystemGetCudaDriverVersion(int *version) { return *version = 13000, SUCCESS; }

int nvmlDeviceGetCount_v2(unsigned *count) {
    for (*count = 0; is(*count + 1, "model"); ++*count) {}
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device *device) { return answer(*device = index + 1); }

/* As NVML documents it, this fails when any GPU is lost. */
int nvmlDeviceGetHandleByUUID(const char *uuid, Device *device) {
    for (Device each = 1; is(each, "model"); each++)
        if (is(each, "lost")) return GPU_IS_LOST;
    char own[96];
    if (line(1, "uuid", own, sizeof own)) return *device = 1, strcmp(uuid, own) ? NOT_FOUND : SUCCESS;
    return sscanf(uuid, "GPU-fake-%lu", device) == 1 && is(++*device, "model") ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetUUID(Device device, char *text, unsigned size) {
    return line(device, "uuid", text, size) || snprintf(text, size, "GPU-fake-%lu", device - 1), answer(device);
}

int nvmlDeviceGetName(Device device, char *text, unsigned size) {
    return line(device, "model", text, size) ? answer(device) : NOT_FOUND;
}

int nvmlDeviceGetMinorNumber(Device device, unsigned *minor) { return *minor = device - 1, unless_tegra(device); }
int nvmlDeviceGetComputeMode(Device device, int *mode) { return *mode = 0, unless_tegra(device); }
int nvmlDeviceGetMaxClockInfo(Device device, int clock, unsigned *mhz) { return *mhz = TOP_MHZ, answer(device); }

int nvmlDeviceGetCudaComputeCapability(Device device, int *major, int *minor) {
    return *major = 9, *minor = 0, is(device, "vague") ? NOT_SUPPORTED : answer(device);
}

int nvmlDeviceGetClockInfo(Device device, int clock, unsigned *mhz) {
    *mhz = is(device, "capped") ? TOP_MHZ / 2 : TOP_MHZ;
    return number(device, "mhz", mhz), unless_tegra(device);
}

int nvmlDeviceGetCurrentClocksThrottleReasons(Device device, unsigned long long *reasons) {
    unsigned bits = is(device, "hot") * THERMAL_SLOWDOWN | is(device, "capped") * POWER_CAP;
    number(device, "reasons", &bits);
    return *reasons = bits, unless_tegra(device);
}

int nvmlDeviceGetPerformanceState(Device device, unsigned *state) { return number(device, "pstate", state); }
int nvmlDeviceGetUtilizationRates(Device device, unsigned *rates) { return number(device, "percent", rates); }

int nvmlDeviceGetMemoryInfo(Device device, unsigned long long *total_free_used) {
    total_free_used[0] = total_free_used[1] = 16ULL << 30;
    return total_free_used[2] = 0, unless_tegra(device);
}

static int list(Device device, const char *kind, int extra, unsigned *count, Process *processes) {
    unsigned pids[9] = {1}, room = *count;
    int listed = numbers(device, kind, pids + extra, 8);
    *count = extra + (listed > 0 ? listed : 0);
    if (*count > room) return INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < *count; i++) processes[i] = (Process){.pid = pids[i], .bytes = 1 << 20};
    return answer(device);
}

int nvmlDeviceGetComputeRunningProcesses_v3(Device device, unsigned *count, Process *processes) {
    return list(device, "compute", is(device, "busy"), count, processes);
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(Device device, unsigned *count, Process *processes) {
    return list(device, "graphics", 0, count, processes);
}

int nvmlDeviceGetProcessUtilization(Device device, Sample *samples, unsigned *count, unsigned long long since) {
    unsigned pairs[16];
    int listed = numbers(device, "shares", pairs, 16);
    if (listed <= 0) return listed ? NOT_SUPPORTED : NOT_FOUND;
    *count = listed / 2;
    if (!samples) return INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < *count; i++) samples[i] = (Sample){pairs[2 * i], since + 1, pairs[2 * i + 1]};
    return answer(device);
}
