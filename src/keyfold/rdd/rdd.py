"""`RDD`, put together from its families of methods."""

from typing import Generic, TypeVar

from keyfold.rdd.numeric import Numeric
from keyfold.rdd.sampling import Sampling
from keyfold.rdd.sorting import Sorting
from keyfold.rdd.unsupported import refusing

T = TypeVar("T", covariant=True)


class RDD(Numeric, Sorting, Sampling, Generic[T]):
    """Rows in partitions, computed when an action asks for them. The methods are PySpark's."""

    barrier = refusing("RDD.barrier")
    saveAsHadoopDataset = refusing("RDD.saveAsHadoopDataset")
    saveAsHadoopFile = refusing("RDD.saveAsHadoopFile")
    saveAsNewAPIHadoopDataset = refusing("RDD.saveAsNewAPIHadoopDataset")
    saveAsNewAPIHadoopFile = refusing("RDD.saveAsNewAPIHadoopFile")
    saveAsPickleFile = refusing("RDD.saveAsPickleFile")
    saveAsSequenceFile = refusing("RDD.saveAsSequenceFile")
    toDF = refusing("RDD.toDF")
