"""The processes that draw a command's report."""

from contextlib import AbstractContextManager, nullcontext

from q2_batchcorrect.parallel.threads import thread_count
from q2_batchcorrect.report.painter import drawing_aside
from q2_batchcorrect.spec.options import ThreadOptions
from q2_batchcorrect.spec.ports import Action


def drawing_for(action: Action, threads: int | None) -> AbstractContextManager[None]:
    """As many as the action may use threads."""
    if not any(port.kind == "report" for port in action.outputs):
        return nullcontext()
    return drawing_aside(thread_count(ThreadOptions(threads=threads or 0)))
