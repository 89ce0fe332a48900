import pytest

from q2_batchcorrect import InputError, audit
from tests.studies import DESIGNS, real_study


@pytest.mark.parametrize("name", ["cardia", "anaerobic"])
def test_audit_flags_published_conqur_and_clears_the_default(name):
    published = audit(*real_study(name), **DESIGNS[name], method="conqur", as_published=True, shuffles=4)
    assert not published.passed and published.verdict.startswith("Leak")
    assert audit(*real_study(name), **DESIGNS[name], method="conqur").passed


def test_audit_passes_options_on(study):
    with pytest.raises(InputError, match="reference_batch 'run9' is not in column"):
        audit(*study, "run", method="conqur", method_options=["reference_batch=run9"])
    with pytest.raises(InputError, match=r"cannot set 'colour'.*'reference_batch'"):
        audit(*study, "run", method="conqur", method_options=["colour=red"])
