// A stand-in for NVIDIA's library, with a chip whose counters rise at known rates.
// It never touches a GPU. It writes what it is asked to change, and any breach, to the file LOG.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A test may define these.
#ifndef SUPPORTED
#define SUPPORTED 1
#endif
#ifndef AVAILABILITY_STATUS
#define AVAILABILITY_STATUS 0
#endif
#ifndef SESSION_STATUS
#define SESSION_STATUS 0
#endif
#ifndef LOCK_STATUS
#define LOCK_STATUS 0
#endif
#ifndef UNLOCK_STATUS
#define UNLOCK_STATUS 0
#endif
#ifndef CLOCKS
#define CLOCKS 2
#endif
// At an interval below this, the buffer is full before any frame runs.
#ifndef FINEST
#define FINEST 0
#endif

// Parameters are read as the 64-bit words after the size and the private pointer.
#define API(name) uint32_t NVPW_##name(uint64_t *params)
#define ARG(n) params[2 + (n)]
#define PTR(type, n) ((type *)ARG(n))
#define DONE(name) API(name) { return 0; }
#define RETURNS(name, n, value) API(name) { ARG(n) = (uint64_t)(value); return 0; }
#define REQUIRE(rule) if (!(rule)) { note("breach", __LINE__); return 1; }

static void note(const char *what, uint64_t number) {
    FILE *log = fopen(LOG, "a");
    if (log) {
        fprintf(log, number ? "%s %lu\n" : "%s\n", what, number);
        fclose(log);
    }
}

enum { ONE = -1, TIME, READ, WRITTEN, INSTRUCTIONS, HITS, LOOKUPS, BUSY, LATE, LATE_TIME, COUNTERS };
static const char *const RAW[] = {"0", "1", "2", "3", "4", "5", "6", "7"};

// For each nanosecond. Busy samples all hit and quiet ones all miss: 90% by traffic, 50% by time.
static double rate(int counter, uint64_t sample) {
    const double busy = sample % 2 == 0;
    const double rates[] = {1, 3, 2, 5, 9 * busy, 1 + 8 * busy, 80, 0.75, 1};
    return rates[counter];
}

static const struct Metric {
    const char *name, *suffix, *unit;
    int kind, above, below;
} METRICS[] = {
    {"gpu__time_duration", ".sum", "nanoseconds", 0, TIME, ONE},
    {"dram__bytes_read", ".sum", "bytes", 0, READ, ONE},
    {"dram__bytes_write", ".sum", "bytes", 0, WRITTEN, ONE},
    {"sm__inst_executed", ".sum", "instructions", 0, INSTRUCTIONS, ONE},
    {"l1tex__t_sector_hit_rate", ".ratio", "unitless", 1, HITS, LOOKUPS},
    {"lts__t_sector_hit_rate", ".ratio", "unitless", 1, LATE, READ},
    {"dram__throughput", ".avg.pct_of_peak_sustained_elapsed", "percent", 2, BUSY, TIME},
    {"sm__throughput", ".avg.pct_of_peak_sustained_elapsed", "percent", 2, INSTRUCTIONS, TIME},
};
#define METRIC_COUNT (sizeof METRICS / sizeof *METRICS)

typedef struct { uint64_t metric; uint8_t kind, rollup; uint16_t submetric; } Request;
typedef struct { uint64_t first, count, room, pass, interval; double sums[COUNTERS]; } Data;

static _Atomic uint64_t clocks = CLOCKS;
static uint64_t session, sampling, interval, pass;

DONE(InitializeHost)
DONE(InitializeTarget)
DONE(VK_LoadDriver)
RETURNS(VK_Device_GetDeviceIndex, 2, 7)
RETURNS(Device_GetNames, 2, "XY100")
RETURNS(Device_GetClockStatus, 1, clocks)

API(Device_SetClockSetting) {
    REQUIRE(ARG(0) == 7);
    const int lock = (uint32_t)ARG(1) == 2;
    const uint32_t status = lock ? LOCK_STATUS : UNLOCK_STATUS;
    if (status == 0) {
        clocks = lock ? 1 : 2;
        note(lock ? "lock" : "unlock", 0);
    }
    return status;
}

RETURNS(Device_MetricsEvaluator_CalculateScratchBufferSize, 1, 1024)
RETURNS(Device_MetricsEvaluator_Initialize, 5, ARG(0))
DONE(MetricsEvaluator_Destroy)
DONE(MetricsEvaluator_SetDeviceAttributes)
RETURNS(MetricsEvaluator_GetCounterProperties, 2, "A counter.")
RETURNS(MetricsEvaluator_GetRatioMetricProperties, 2, "A ratio.")
RETURNS(MetricsEvaluator_GetThroughputMetricProperties, 2, "A throughput.")
RETURNS(MetricsEvaluator_DimUnitToString, 3, METRICS[(uint32_t)ARG(1)].unit)

API(MetricsEvaluator_GetMetricNames) {
    uint64_t *offsets = PTR(uint64_t, 0), count = 0;
    char *names = PTR(char, 0) + 256;
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        if (METRICS[i].kind == (uint8_t)ARG(1)) {
            offsets[count++] = 64 * i;
            strcpy(names + 64 * i, METRICS[i].name);
        }
    }
    ARG(2) = (uint64_t)names, ARG(3) = (uint64_t)offsets, ARG(4) = count;
    return 0;
}

API(MetricsEvaluator_ConvertMetricNameToMetricEvalRequest) {
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        char full[128];
        snprintf(full, sizeof full, "%s%s", METRICS[i].name, METRICS[i].suffix);
        if (strcmp(full, PTR(char, 1)) == 0) {
            *PTR(Request, 2) = (Request){i, METRICS[i].kind, 0, 0};
            return 0;
        }
    }
    return 8;
}

API(MetricsEvaluator_GetMetricDimUnits) {
    if (ARG(3)) *PTR(uint64_t, 3) = PTR(Request, 1)->metric | 1ull << 32;
    ARG(4) = 1;
    return 0;
}

API(MetricsEvaluator_GetMetricRawDependencies) {
    const struct Metric *metric = &METRICS[PTR(Request, 1)->metric];
    if (ARG(5)) PTR(const char *, 5)[0] = RAW[metric->above];
    if (ARG(5) && metric->below != ONE) PTR(const char *, 5)[1] = RAW[metric->below];
    ARG(6) = metric->below == ONE ? 1 : 2, ARG(8) = 0;
    return 0;
}

API(MetricsEvaluator_EvaluateToGpuValues) {
#ifdef STALL
    // Keeps the study's thread busy, so that it cannot be the one to unlock the clocks.
    if (clocks == 1) note("stall", 0);
    while (clocks == 1) usleep(1000);
#endif
    const double *sums = PTR(Data, 5)->sums;
    for (size_t i = 0; i < ARG(2); i++) {
        const struct Metric *metric = &METRICS[PTR(Request, 1)[i].metric];
        PTR(double, 9)[i] = sums[metric->above] / (metric->below == ONE ? 1 : sums[metric->below]);
        // The zone lasts differently in the two passes, which would blur the known quarter.
        if (metric->above == LATE) PTR(double, 9)[i] *= sums[TIME] / sums[LATE_TIME];
    }
    return 0;
}

// A configuration is one bit for each counter. LATE needs a second pass.
RETURNS(Device_RawCounterConfig_Create, 2, calloc(1, 8))
API(RawCounterConfig_Destroy) { free(PTR(void, 0)); return 0; }
DONE(RawCounterConfig_SetCounterAvailability)
RETURNS(RawCounterConfig_GetAllAvailableRawCounterDomains, 1, 1)
DONE(RawCounterConfig_BeginPassGroup)
DONE(RawCounterConfig_EndPassGroup)
DONE(RawCounterConfig_GenerateConfigImage)
RETURNS(RawCounterConfig_GetNumPasses, 1, 1 + (*PTR(uint64_t, 0) >> LATE))
RETURNS(CounterDataBuilder_Create, 0, RAW)
DONE(CounterDataBuilder_Destroy)
DONE(CounterDataBuilder_AddRawCounters)
RETURNS(CounterDataBuilder_GetCounterDataPrefix, 3, 8)

API(RawCounterConfig_AddRawCounters) {
    *PTR(uint64_t, 0) |= 1 << atoi(PTR(char *, 3)[1]);
    return 0;
}

API(RawCounterConfig_GetConfigImage) {
    if (ARG(2)) memcpy(PTR(void, 2), "a config", 8);
    ARG(3) = 8;
    return 0;
}

RETURNS(GPU_PeriodicSampler_IsGpuSupported, 1, SUPPORTED)
RETURNS(GPU_PeriodicSampler_CalculateRecordBufferSize, 4, ARG(3))
RETURNS(GPU_PeriodicSampler_GetGpuTimestamp, 1, 1)
RETURNS(GPU_PeriodicSampler_CounterDataImage_CalculateSize, 2, sizeof(Data))
RETURNS(PeriodicSampler_CounterData_GetInfo, 3, PTR(Data, 0)->count)
API(GPU_PeriodicSampler_GetCounterAvailability) { ARG(1) = 8; return AVAILABILITY_STATUS; }

API(GPU_PeriodicSampler_GetSupportedTriggerSources) {
    if (ARG(1)) *PTR(uint32_t, 1) = 3;
    ARG(2) = 1;
    return 0;
}

API(GPU_PeriodicSampler_BeginSession_V2) {
    REQUIRE(ARG(0) == 7 && !session);
    session = SESSION_STATUS == 0, interval = ARG(4);
    if (session) note("begin", interval);
    return SESSION_STATUS;
}

API(GPU_PeriodicSampler_EndSession) {
    REQUIRE(session && !sampling);
    session = 0;
    note("end", 0);
    return 0;
}

API(GPU_PeriodicSampler_SetConfig) { REQUIRE(session && !sampling); pass = ARG(3); return 0; }
API(GPU_PeriodicSampler_StartSampling) { REQUIRE(session && !sampling); sampling = 1; return 0; }
API(GPU_PeriodicSampler_StopSampling) { REQUIRE(sampling); sampling = 0; return 0; }

API(GPU_PeriodicSampler_CounterDataImage_Initialize) {
    *PTR(Data, 2) = (Data){.room = PTR(uint32_t, 1)[6]};
    return 0;
}

#ifndef OLD
API(GPU_PeriodicSampler_DecodeCounters_V3) {
    REQUIRE(session && !sampling);
    Data *data = PTR(Data, 1);
    data->interval = interval, data->pass = pass, data->first = ARG(4) / interval;
    data->count = interval < FINEST ? 0 : ARG(5) / interval - data->first;
    if (data->count > data->room) data->count = data->room;
    return 0;
}
#endif

API(PeriodicSampler_CounterData_GetSampleTime) {
    const Data *data = PTR(Data, 0);
    ARG(2) = (data->first + ARG(1)) * data->interval, ARG(3) = ARG(2) + data->interval;
    return 0;
}

RETURNS(CounterData_CalculateCounterDataImageCopySize, 5, sizeof(Data))
DONE(CounterData_InitializeCounterDataImageCopy)
RETURNS(CounterDataCombiner_Create, 1, ARG(0))
DONE(CounterDataCombiner_Destroy)
RETURNS(CounterDataCombiner_CreateRange, 3, 0)

API(CounterDataCombiner_WeightedSumIntoRange) {
    const Data *source = PTR(Data, 3);
    REQUIRE(ARG(4) < source->count);
    double share;
    memcpy(&share, &ARG(5), sizeof share);
    for (int counter = 0; counter < COUNTERS; counter++) {
        if ((counter >= LATE) == source->pass) {
            const double value = rate(counter, source->first + ARG(4)) * source->interval;
            PTR(Data, 0)->sums[counter] += share * value;
        }
    }
    return 0;
}
