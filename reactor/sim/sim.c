#include "reactor/sim/network.h"

struct sim *sim_create(const struct sim_options *options)
{
    struct sim *sim = allocate(1, sizeof(*sim));
    sim->options = *options;
    sim->generator.state = scramble(options->seed);
    return sim;
}

void sim_destroy(struct sim *sim)
{
    LIST_EACH (machine, &sim->machines, struct sim_machine, link)
        sim_crash(machine);
    assert(sim->connections.count == 0 && sim->listeners.count == 0 && sim->agenda.count == 0);
    sim_unblock_all(sim);
    LIST_EACH (machine, &sim->machines, struct sim_machine, link)
        machine_destroy(machine);
    /* A device begins with its link. */
    while (sim->devices.count > 0)
        sim_device_destroy((struct sim_device *)list_pop(&sim->devices));
    stream_free_spare_rings(sim);
    agenda_destroy(&sim->agenda);
    free(sim->store.value);
    free(sim);
}

/* Between runs the caller may spawn actors, send messages and start timers on any core. */
static void wake_cores(struct sim *sim)
{
    LIST_EACH (machine, &sim->machines, struct sim_machine, link)
        for (uint32_t i = 0; i < machine->core_count; i++)
            driver_wake(machine->cores[i]);
}

static void set_clocks(struct sim *sim)
{
    LIST_EACH (machine, &sim->machines, struct sim_machine, link)
        for (uint32_t i = 0; i < machine->core_count; i++)
            machine->cores[i]->now_ns = machine_clock_ns(machine);
}

void sim_run(struct sim *sim, uint64_t duration_ns)
{
    uint64_t end_ns = sim->now_ns + duration_ns;
    sim->interrupted = false;
    wake_cores(sim);
    while (!sim->interrupted) {
        struct sim_event *event = agenda_take(&sim->agenda, end_ns, &sim->now_ns);
        if (event == NULL) {
            sim->now_ns = end_ns;
            break;
        }
        event->fire(sim, event);
    }
    set_clocks(sim);
}

void sim_interrupt(struct sim *sim)
{
    sim->interrupted = true;
}

uint64_t sim_now_ns(const struct sim *sim)
{
    return sim->now_ns;
}

uint64_t sim_random(struct sim *sim, uint64_t limit)
{
    return random_below(&sim->generator, limit);
}

void sim_schedule(struct sim *sim, struct sim_event *event, uint64_t typical_ns)
{
    uint64_t luck = random_word(&sim->generator);
    uint64_t delay_ns = typical_ns / 2 + (typical_ns * (luck >> 48) >> 16);
    if (luck % 32 == 0)
        delay_ns *= luck % 1024 == 0 ? 64 : 8;
    agenda_schedule(&sim->agenda, event, sim->now_ns + delay_ns);
}
