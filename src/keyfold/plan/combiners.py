"""What a shuffle does with the values of one key.

A combiner that folds has `create` for a key's first value in a partition, `merge_value` for its
later ones, and `merge_combiners` for the results of two partitions.
"""

from copy import deepcopy
from typing import Any

from keyfold.frozen import frozen
from keyfold.plan.steps import Function, identity


@frozen
class CombineByKey:
    create: Function
    merge_value: Function
    merge_combiners: Function


@frozen
class ReduceByKey:
    function: Function

    create = staticmethod(identity)

    @property
    def merge_value(self) -> Function:
        return self.function

    merge_combiners = merge_value


@frozen
class AggregateByKey:
    """Also `foldByKey`, whose two functions are the same."""

    zero: Any
    merge_value: Function
    merge_combiners: Function

    def create(self, value: Any) -> Any:
        return self.merge_value(deepcopy(self.zero), value)


@frozen
class Distinct:
    """The rows are themselves the keys, before the shuffle and after it."""


@frozen
class GroupByKey:
    """Gives each key its values in input order, as something with a length to iterate over."""


@frozen
class Cogroup:
    """Gives each key a tuple of such groups, one for each of the shuffle's parents."""


Combiner = CombineByKey | ReduceByKey | AggregateByKey | Distinct | GroupByKey | Cogroup
