/* False sharing that can be switched on, to prove that the count of shared lines finds it. */
#include "reactor/core.h"
#include "tools/probes/sharing.h"

void __real_core_post(struct core *core, const struct message *message);
void __wrap_core_post(struct core *core, const struct message *message);

void __wrap_core_post(struct core *core, const struct message *message)
{
    static _Alignas(64) volatile uint8_t arrivals[CORES_MAX];
    if (sharing_is_planted())
        arrivals[core->index]++;
    __real_core_post(core, message);
}
