#include "proto/io_command.h"

#include "proto/target.h"

static struct io_verdict answer(uint16_t status)
{
    return (struct io_verdict){.status = status};
}

static bool within(struct volume_shape shape, uint64_t first_block, uint64_t blocks)
{
    uint64_t size_blocks = shape.size_bytes >> __builtin_ctz(shape.block_bytes);
    return first_block <= size_blocks && blocks <= size_blocks - first_block;
}

static struct io_verdict parse_blocks(const struct nvme_command *command, struct volume_shape shape,
                                      struct volume_request *request)
{
    uint64_t first_block = (uint64_t)command->cdw11 << 32 | command->cdw10;
    uint64_t blocks = (command->cdw12 & 0xffff) + 1;
    request->offset_bytes = first_block * shape.block_bytes;
    request->length_bytes = blocks * shape.block_bytes;
    uint64_t data_bytes = request->operation == VOLUME_ZERO ? 0 : request->length_bytes;
    if (command->sgl.length_bytes != data_bytes)
        return answer(STATUS_INVALID_LENGTH);
    if (!within(shape, first_block, blocks))
        return answer(STATUS_OUT_OF_RANGE);
    return (struct io_verdict){.needs_volume = true, .data_bytes = (uint32_t)data_bytes};
}

/* Linux sends a whole page, however few ranges it holds. */
static struct io_verdict parse_ranges(const struct nvme_command *command,
                                      struct nvme_dsm_range *ranges, struct volume_shape shape)
{
    uint32_t count = (command->cdw10 & 0xff) + 1;
    if (command->sgl.length_bytes < count * sizeof(*ranges))
        return answer(STATUS_INVALID_LENGTH);
    if (!(command->cdw11 & NVME_DSMGMT_AD))
        return answer(STATUS_OK);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!within(shape, ranges[i].slba, ranges[i].nlb))
            return answer(STATUS_OUT_OF_RANGE);
        if ((uint64_t)ranges[i].nlb * shape.block_bytes > ZERO_BYTES_MAX)
            return answer(COMMAND_ERROR(NVME_SC_CMD_SIZE_LIMIT_EXCEEDED));
        if (ranges[i].nlb > 0)
            ranges[kept++] = ranges[i];
    }
    return (struct io_verdict){.needs_volume = kept > 0, .data_bytes = kept * sizeof(*ranges)};
}

struct io_verdict io_command_parse(const struct nvme_command *command, void *data,
                                   struct volume_shape shape, struct volume_request *request)
{
    switch (command->opcode) {
    case nvme_cmd_read:
        request->operation = VOLUME_READ;
        break;
    case nvme_cmd_write:
        request->operation = VOLUME_WRITE;
        break;
    case nvme_cmd_write_zeroes:
        request->operation = VOLUME_ZERO;
        break;
    case nvme_cmd_dsm:
        request->operation = VOLUME_DEALLOCATE;
        break;
    case nvme_cmd_flush: /* every acknowledged write is durable already */
        return answer(shape.size_bytes > 0 || command->nsid == NVME_NSID_ALL
                          ? STATUS_OK
                          : STATUS_INVALID_NAMESPACE);
    default:
        return answer(STATUS_INVALID_OPCODE);
    }
    if (shape.size_bytes == 0)
        return answer(STATUS_INVALID_NAMESPACE);
    request->nsid = command->nsid;
    return request->operation == VOLUME_DEALLOCATE ? parse_ranges(command, data, shape)
                                                   : parse_blocks(command, shape, request);
}
