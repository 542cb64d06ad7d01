/* False sharing that can be switched on, to prove that the count of shared lines finds it. */
#include "reactor/core.h"
#include "tools/probes/sharing.h"

bool __real_core_run(struct core *core);
bool __wrap_core_run(struct core *core);

bool __wrap_core_run(struct core *core)
{
    static _Alignas(64) volatile uint8_t turns[CORES_MAX];
    if (sharing_is_planted())
        turns[core->index]++;
    return __real_core_run(core);
}
