"""Array expressions and kernels, fused and compiled at run time.

The namespace follows the Python array API standard. See docs/python.md.
"""

import builtins as _builtins
import math as _math
import typing as _typing

from . import monoid as monoid
from . import nn as nn
from . import random as random
from ._compile import compile as compile
from ._core import *  # noqa: F403
from ._core import __array_api_version__ as __array_api_version__
from ._core import _version
from ._dtypes import DType as DType
from ._dtypes import finfo as finfo
from ._dtypes import iinfo as iinfo
from ._dtypes import isdtype as isdtype
from ._errors import AxisError as AxisError
from ._errors import BufferError as BufferError
from ._errors import CompileError as CompileError
from ._errors import DeviceLost as DeviceLost
from ._errors import DeviceUnavailable as DeviceUnavailable
from ._errors import Error as Error
from ._errors import IndexError as IndexError
from ._errors import InternalError as InternalError
from ._errors import InvalidArgument as InvalidArgument
from ._errors import IoError as IoError
from ._errors import KernelFault as KernelFault
from ._errors import OutOfMemory as OutOfMemory
from ._errors import OverflowError as OverflowError
from ._errors import ShapeError as ShapeError
from ._errors import TypeError as TypeError
from ._errors import ValueError as ValueError
from ._gradients import grad as grad
from ._gradients import value_and_grad as value_and_grad
from ._gradients import vjp as vjp
from ._info import __array_namespace_info__ as __array_namespace_info__
from ._sets import unique_all as unique_all
from ._sets import unique_counts as unique_counts
from ._sets import unique_inverse as unique_inverse

__version__ = _version

bool = bool_ = DType.bool
int8 = DType.int8
int16 = DType.int16
int32 = DType.int32
int64 = DType.int64
uint8 = DType.uint8
uint16 = DType.uint16
uint32 = DType.uint32
uint64 = DType.uint64
float16 = DType.float16
float32 = DType.float32
float64 = DType.float64

e = _math.e
inf = _math.inf
nan = _math.nan
pi = _math.pi
newaxis = None

if not _typing.TYPE_CHECKING:
    # A star import must not replace Python's own TypeError, eval or sum.
    __all__ = [name for name in dir() if name[0] != "_" and not hasattr(_builtins, name)]
