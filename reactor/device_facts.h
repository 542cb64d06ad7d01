/* What opening a device finds. All of it comes from outside: see seam_witness(). */
#pragma once

#include <stdint.h>

enum {
    SIGNATURE_BYTES = 48,
    DEVICE_REFUSAL_BYTES = 256,
    DEVICE_LASTING_NAME_BYTES = 48,
    NAMEPLATE_SERIAL_BYTES = 24,
    NAMEPLATE_MODEL_BYTES = 44,
    NAMEPLATE_WORD_BYTES = 20,
};

/* The way by which its data goes. */
enum device_kind {
    DEVICE_FILE,
    DEVICE_BLOCK,
    DEVICE_RAM,
    DEVICE_PASSTHROUGH,
    DEVICE_VFIO,
    DEVICE_NETWORK,
};

/* What a device is, and where. Whatever is unknown is zero or empty. */
struct nameplate {
    uint64_t identifiers;    /* of a network drive: a hash of those of its namespace */
    uint32_t kind;           /* enum device_kind */
    uint32_t namespace_id;   /* not 0 if it is a whole NVMe namespace */
    uint32_t volatile_cache; /* not 0 if it has one */
    uint16_t numa_known;
    uint16_t numa_node;
    char serial[NAMEPLATE_SERIAL_BYTES];
    char model[NAMEPLATE_MODEL_BYTES];
    char firmware[NAMEPLATE_WORD_BYTES];
    char pci_address[NAMEPLATE_WORD_BYTES];
    char slot[NAMEPLATE_WORD_BYTES]; /* as the platform labels it */
};

struct device_facts {
    uint64_t size_bytes;
    uint64_t modified_ns; /* of a file that is opened read-only */
    uint32_t sector_bytes;
    uint32_t atomic_bytes;           /* the most that a power cut cannot tear */
    char signature[SIGNATURE_BYTES]; /* of a file system, a partition table or the like; or empty */
    int32_t search_error_number;     /* not 0 if there may be a signature that was not found */
    uint32_t in_memory;              /* not 0 if no operation on it can hang */
    uint32_t buffered;               /* not 0 on a file system that has no direct I/O */
    uint32_t seizable;               /* not 0 for a PCI address that Linux still drives */
    struct nameplate nameplate;
    /* Opens it however Linux numbers its devices. Empty unless it has such a name. */
    char lasting_name[DEVICE_LASTING_NAME_BYTES];
    /* A failed opening may say why, going on from the device's name: "is zoned; use another". */
    char refusal[DEVICE_REFUSAL_BYTES];
};

/* These end every text, whatever a trace has put there. */
void nameplate_terminate(struct nameplate *nameplate);
void device_facts_terminate(struct device_facts *facts);

/* Sets the refusal, and returns `error_number` negated. */
__attribute__((format(printf, 3, 4))) int device_refuse(struct device_facts *facts,
                                                        int error_number, const char *format, ...);
