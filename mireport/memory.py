"""The one limit on a design's size: all of its work must fit in memory."""

from dataclasses import replace

from mireport.battery.memory import Shape, battery_bytes, model_bytes, passing_bytes, people_bytes, replications_bytes
from mireport.battery.methods import METHODS, ORDERED_FULL_INFORMATION
from mireport.battery.plan import Plan
from mireport.calibration.design import replications_in_all, simulated_plan
from mireport.errors import InputError
from mireport.sample.responses import Responses
from mireport.spec import limits
from mireport.spec.load import locate
from mireport.spec.schema import USUAL_REPLICATIONS, Spec

_PROGRAM = 400_000_000  # bytes: with pandas and the report's libraries
_KEPT_PER_ANSWER = 12  # bytes: as a number and as a category


def within_memory(spec: Spec, responses: Responses, plan: Plan) -> Plan:
    """The plan, without its base model if none of its methods is that model's and only so it fits; else a refusal.

    Workers are started only as far as memory is left, so one replication at a time has to fit.
    """
    shape, settings = Shape.of(responses), spec.calibration
    other_groupings = _KEPT_PER_ANSWER * shape.rows * shape.items * max(len(spec.groups) - 1, 0)

    def needed(plan: Plan, replications: int = settings.most_replications) -> float:
        quick = simulated_plan(plan, tuple(settings.methods) if settings.methods else None)
        return other_groupings + analysis_bytes(shape, plan, quick, replications_in_all(replications))

    if (need := needed(plan)) <= limits.MEMORY:
        return plan
    if not any(METHODS[name].joint for name in plan.methods) and needed(plan.without_base()) <= limits.MEMORY:
        return plan.without_base()
    mostly_people = 2 * people_bytes(shape, plan) > battery_bytes(shape, plan)
    remedies = ["analyse a random sample of the rows" if mostly_people else f"compare fewer {_units(shape)}"]
    remedies = remedies if mostly_people or shape.groups > 2 else []
    remedies.append("put the factors into specs of their own" if len(shape.factor_sizes) > 1 else "use fewer items")
    if needed(plan, min(settings.most_replications, USUAL_REPLICATIONS)) <= limits.MEMORY:
        remedies.insert(0, "lower calibration.replications")
    if needed(plan.restricted([plan.primary])) <= limits.MEMORY:
        remedies.insert(0, f"set analysis.methods to [{plan.primary}]")
    elif ORDERED_FULL_INFORMATION in plan.methods:
        graded = replace(plan, primary=ORDERED_FULL_INFORMATION).restricted([ORDERED_FULL_INFORMATION])
        if needed(graded.without_base()) <= limits.MEMORY:
            remedies.insert(0, f"set analysis.methods to [{graded.primary}], which goes without a judgement of fit")
    advice = ", or ".join(remedies)
    raise InputError(f"{locate(spec, 'scale', 'factors')}: {too_large(shape, need)} {advice[0].upper()}{advice[1:]}.")


def analysis_bytes(shape: Shape, plan: Plan, simulated: Plan, replications: int) -> float:
    """The data's models are kept, while their tests, each replication and the report take turns."""
    kept = people_bytes(shape, plan) + model_bytes(shape, plan) + replications_bytes(shape, simulated, replications)
    replication = battery_bytes(shape, simulated) if replications else 0
    return _PROGRAM + kept + max(passing_bytes(shape, plan), replication, _report_bytes(shape))


def simulation_bytes(shape: Shape, plan: Plan, replications: int) -> float:
    """For one condition of a study."""
    return _PROGRAM + battery_bytes(shape, plan) + replications_bytes(shape, plan, replications)


def too_large(shape: Shape, need: float) -> str:
    design = f"{shape.items} items in {shape.groups} {_units(shape)} ({shape.rows:,} rows)"
    return f"{design} would need about {need / 1e9:,.1f} GB of memory, and the limit is {limits.MEMORY / 1e9:g} GB."


def _report_bytes(shape: Shape) -> float:
    """Its tables and figures have an entry for each group, item and category."""
    return 100_000 * shape.groups * shape.items * max(shape.categories, 3)


def _units(shape: Shape) -> str:
    return "cells" if shape.arms > 1 else "waves or roles" if shape.paired else "groups"
