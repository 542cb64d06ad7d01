"""How parts cores and profile sort what they see."""
import unittest
from collections import Counter

from benchmarks import layers, sharing
from benchmarks.building import ROOT
from benchmarks.layers import Frame, layer_of
from benchmarks.places import Place, parse_places
from benchmarks.profile import parse_stacks
from benchmarks.sharing import Route, classify


def place(file: str, text: str = "", function: str = "work") -> Place:
    return Place(file, 1, function, text)


def in_braidd(*places: Place) -> Frame:
    return Frame("braidd", places)


class Places(unittest.TestCase):
    def test_inlined_code_keeps_its_own_line_and_its_callers(self) -> None:
        found = parse_places("0x0010\nmemcpy\n/usr/include/string.h:9\n"
                             f"inner\n{ROOT}/build/../reactor/ring.c:2 (discriminator 3)\n"
                             f"outer\n{ROOT}/reactor/real/ring.c:2\n0x0020\n??\n??:0\n")
        self.assertEqual([(str(at), at.function) for at in found[0x10]],
                         [("reactor/ring.c:2", "inner"), ("reactor/real/ring.c:2", "outer")])
        self.assertIn("#include", found[0x10][1].text)
        self.assertEqual(found[0x20], [])

    def test_equal_stacks_are_counted_together(self) -> None:
        stack = "\n\t  1f (/lib/libc.so.6)\n\t  a0 (/my (own)/braidd)\n\n"
        self.assertEqual(parse_stacks(2 * stack),
                         {((0x1f, "/lib/libc.so.6"), (0xa0, "/my (own)/braidd")): 2})


class Layers(unittest.TestCase):
    def test_the_seam_is_not_hidden_by_inlining_a_list_or_a_library(self) -> None:
        path, libc = place("actors/path.c"), Frame("libc.so.6")
        for stack in ([in_braidd(place("actors/send.h"), path)],
                      [in_braidd(place("reactor/list.h"), place("reactor/real/operations.c"))],
                      [in_braidd(place("reactor/core.c", "if (core->tap != NULL)"))],
                      [in_braidd(place("reactor/core.c", "struct message message = *oldest;"))],
                      [libc, in_braidd(place("reactor/actor.c", "memcpy(", "actor_send"))]):
            self.assertEqual(layer_of([*stack, in_braidd(path)]), layers.SEAM, stack)

    def test_the_running_code_counts_and_not_its_caller(self) -> None:
        seam = in_braidd(place("reactor/real/operations.c"))
        copier = in_braidd(place("transports/tcp_wire.c", "memcpy(to, from, bytes);"))
        poller = in_braidd(place("reactor/real/loop.c", function="poll_if_busy"))
        for stack, layer in (([Frame("[kernel.kallsyms]"), seam], layers.KERNEL),
                             ([in_braidd(place("raid/plan.c")), seam], layers.RAID),
                             ([Frame("libc.so.6"), copier], layers.COPIES),
                             ([in_braidd(place("reactor/lazy.c", "memcpy(a, b"))], layers.COPIES),
                             ([Frame("[kernel.kallsyms]"), poller], layers.POLLING),
                             ([Frame("libc.so.6")], layers.OTHER)):
            self.assertEqual(layer_of(stack), layer)


class Sharing(unittest.TestCase):
    slot = place("reactor/real/ring.c", "ring->slots[next] = *message;")
    index = place("reactor/real/ring.c", "ring->taken = end;")
    flag = place("reactor/real/loop.c", "loop->sleeping = true;")
    counter = place("actors/shard.c", "count++;")

    def kind(self, source: Place, target: Place, writes: bool = False, count: int = 10) -> str:
        route = Route(source, target, writes, payload=False)
        return classify(Counter({route: count}), 10_000)[route]

    def test_hand_overs(self) -> None:
        self.assertEqual(self.kind(self.slot, place("reactor/core.c")), sharing.SLOTS)
        self.assertEqual(self.kind(self.index, self.index), sharing.INDEXES)
        self.assertEqual(self.kind(self.flag, self.flag, writes=True), sharing.SLEEP)

    def test_a_hand_over_excuses_no_neighbour_and_no_second_writer(self) -> None:
        self.assertEqual(self.kind(self.index, self.index, writes=True), sharing.SHARED)
        self.assertEqual(self.kind(self.index, self.counter), sharing.SHARED)
        self.assertEqual(self.kind(self.counter, self.flag), sharing.SHARED)

    def test_one_pair_in_a_thousand_ios_misses_the_goal(self) -> None:
        route = Route(self.counter, self.counter, writes=True, payload=False)
        for count, met in ((9, True), (10, False)):
            tables = sharing.tabulate({"load": (Counter({route: count}), 10_000)}, "")
            self.assertEqual(tables[1].rows[0].met, met)
