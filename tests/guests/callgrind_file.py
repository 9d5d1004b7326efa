"""A strict reader of Ir costs in Callgrind files, which shares nothing with quern's own."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from programs import Failure

# Maps "total", "self f", "calls f" and "inclusive f" to a number.
Counts = Counter[str]


@dataclass
class Cost:
    """One line of cost: an instruction's own, or that of the calls which it made."""

    object: str
    function: str
    address: int  # The first position, which is a line number unless instructions were dumped.
    ir: int
    callee: str | None = None
    calls: int = 0


def fold(function: str) -> str:
    """Drop the recursion level: f'2 is f."""
    return re.sub(r"'\d+$", "", function)


def expand_name(text: str, names: dict[str, str]) -> str:
    """Undo name compression: "(7) f" defines an id and "(7)" refers to it."""
    match = re.fullmatch(r"\((\d+)\)\s*(.*)", text.strip())
    if not match:
        return text.strip()
    if match[2]:
        names[match[1]] = match[2]
    if match[1] not in names:
        raise ValueError("name id used before it is defined")
    return names[match[1]]


def number(text: str) -> int:
    return int(text, 16 if text.startswith("0x") else 10)


def position(text: str, previous: int) -> int:
    if not re.fullmatch(r"\*|[+-]?(0x[0-9a-fA-F]+|\d+)", text):
        raise ValueError("bad position")
    if text == "*":
        return previous
    if text[0] in "+-":
        return previous + int(text[0] + "1") * number(text[1:])
    return number(text)


def read_costs(lines: Iterable[str]) -> Iterator[Cost]:
    functions: dict[str, str] = {}
    objects: dict[str, str] = {}
    positions = [0]
    event: int | None = None
    stated_total: int | None = None
    total = 0
    object_name = function = callee = ""
    calls: int | None = None

    def ir(costs: list[str]) -> int:
        if event is None:
            raise ValueError("cost before an events line that names Ir")
        return number(costs[event]) if event < len(costs) else 0

    for line_number, line in enumerate(lines, 1):
        try:
            if not line.strip() or line.startswith("#"):
                continue
            if line[0] in "0123456789+-*":
                words = line.split()
                positions = [position(words[i], last) for i, last in enumerate(positions)]
                cost = Cost(object_name, function, positions[0], ir(words[len(positions):]))
                if calls is None:
                    total += cost.ir
                else:
                    cost.callee, cost.calls, calls = callee, calls, None
                yield cost
                continue
            match = re.fullmatch(r"([a-z]+)[=:](.*)", line.rstrip())
            if not match or calls is not None:
                raise ValueError("unexpected line")
            key, value = match.groups()
            if key == "fn":
                function = expand_name(value, functions)
            elif key == "cfn":
                callee = expand_name(value, functions)
            elif key in ("jfn", "frfn"):
                expand_name(value, functions)
            elif key == "ob":
                object_name = expand_name(value, objects)
            elif key == "cob":
                expand_name(value, objects)
            elif key == "calls":
                calls = number(value.split()[0])
            elif key == "positions":
                positions = [0] * len(value.split())
            elif key == "events":
                event = value.split().index("Ir")
            elif key == "totals":
                stated_total = (stated_total or 0) + ir(value.split())
        except (ValueError, IndexError) as error:
            raise Failure(f"profile line {line_number}: {error}: {line.strip()[:80]!r}") from error
    if stated_total is not None and stated_total != total:
        raise Failure(f"profile says totals {stated_total}, its costs add up to {total}")


def function_counts(lines: Iterable[str]) -> Counts:
    counts = Counts()
    cost_in = Counts()  # Cost of the calls into a function, by unfolded name.
    cost_out = Counts()  # Its own cost plus that of the calls it makes.
    for cost in read_costs(lines):
        if cost.callee is None:
            counts["total"] += cost.ir
            counts[f"self {fold(cost.function)}"] += cost.ir
            cost_out[cost.function] += cost.ir
            continue
        counts[f"calls {fold(cost.callee)}"] += cost.calls
        if cost.callee != cost.function:
            cost_in[cost.callee] += cost.ir
            cost_out[cost.function] += cost.ir
    # Inner activations are named f'2, so the plain name stands for the outermost ones.
    for name in cost_in.keys() | cost_out.keys():
        if name == fold(name):
            counts[f"inclusive {name}"] = cost_in.get(name, cost_out[name])
    return counts


def address_counts(lines: Iterable[str], object_name: str = "") -> Counter[int]:
    """The self cost of each instruction in the objects whose path contains `object_name`."""
    counts = Counter[int]()
    for cost in read_costs(lines):
        if cost.callee is None and object_name in cost.object:
            counts[cost.address] += cost.ir
    return +counts
