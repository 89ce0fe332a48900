"""Remove batch effects from microbiome and DNA methylation tables, and see whether it worked."""

from importlib import import_module
from typing import Any

from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.version import __version__ as __version__

# The module of each public class and reader. All is loaded on first use: QIIME 2 imports every plugin for every
# command, and `--help` should be instant.
CLASSES = {
    **dict.fromkeys(("InputError", "DesignError", "DesignWarning"), "errors"),
    **dict.fromkeys(("Result", "RatioResult"), "data.results"),
    **dict.fromkeys(("ReportedResult", "ModelResult", "LatentResult", "DistanceResult"), "report.results"),
    "DifferentialResult": "report.results",
    "FactorResult": "report.results",
    "Report": "report.report",
    "Simulated": "simulation.simulated",
    "BatchModel": "io.model",
    "BatchCorrector": "interfaces.scikit_learn",
    "read_bismark": "io.bismark",
}
__all__ = [*ACTIONS, *CLASSES]


def __getattr__(name: str) -> Any:
    if name in ACTIONS:
        return import_module(f"{__name__}.api").FUNCTIONS[name]
    if name in CLASSES:
        return getattr(import_module(f"{__name__}.{CLASSES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
