"""Deal a query's steps out to a chain of SELECTs, since none can use its own results.

Each stage computes the steps whose inputs are ready, and passes on whatever a later one needs. All
columns are read before the model begins, so that a card's terms stand together.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ntk_core.export.program import Expression, Step, steps_in

# A wide model is worked some steps at a time, so that no stage holds all of them.
_MOST_NEW_STEPS = 200


@dataclass(frozen=True)
class Stage:
    """One SELECT. Those that read the table are numbered apart from those of the model."""

    is_reading: bool
    number: int
    passed: list[Step]
    new: list[Step]


def stages_of(
    reading: Mapping[Step, Expression],
    model: Mapping[Step, Expression],
    outputs: Iterable[Expression],
) -> list[Stage]:
    """Take the values of the steps that read the table and of the others, each in order."""
    made: dict[Step, int] = {}
    needed: dict[Step, int] = {}
    crowd: Counter[int] = Counter()

    def place(steps: Mapping[Step, Expression], first: int) -> None:
        for step, value in steps.items():
            inputs = set(steps_in(value))
            stage = max([first, *(made[x] + 1 for x in inputs)])
            # Only the first stage sees the table.
            while stage and crowd[stage] >= _MOST_NEW_STEPS:
                stage += 1
            made[step] = stage
            crowd[stage] += 1
            needed.update({x: max(stage, needed.get(x, 0)) for x in inputs})

    place(reading, 0)
    readings = 1 + max(made.values(), default=0)
    place(model, readings)
    count = 1 + max(made.values(), default=0)
    needed |= {step: count for output in outputs for step in steps_in(output)}
    return [
        Stage(
            stage < readings,
            1 + (stage if stage < readings else stage - readings),
            [step for step, at in made.items() if at < stage < needed[step]],
            [step for step, at in made.items() if at == stage],
        )
        for stage in range(count)
    ]
