"""A correction's methods paragraph, built from the options that ran.

A new action gets its account in `actions.py`, and a new option its phrase in `options.py`.
"""

from q2_batchcorrect.assess.paragraph.actions import ACCOUNTS
from q2_batchcorrect.assess.paragraph.options import PHRASES, SILENT
from q2_batchcorrect.assess.paragraph.wording import Paragraph, Run, joined
from q2_batchcorrect.data.protocols import Samples
from q2_batchcorrect.data.results import Correction
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.citations import NYGAARD_2016, PARK_2025
from q2_batchcorrect.spec.declaring import describe


def correction_paragraph(study: Samples, correction: Correction) -> Paragraph:
    run = Run(correction.action, correction.options, study, correction.reference)
    declared = describe(type(correction.options))
    names = {option.name for option in declared}
    phrases = dict.fromkeys(phrase for name, phrase in PHRASES.items() if name in names)
    sentences = [ACCOUNTS[run.action](run), *(phrase(run) for phrase in phrases)]
    # So that an option is never left out, even before it has a phrase.
    others = [
        f"{option.name} = {getattr(run.options, option.name)}"
        for option in declared
        if option.name not in (*PHRASES, *SILENT) and getattr(run.options, option.name) != option.default
    ]
    if others:
        sentences.append(f"Further settings were {joined(others)}.")
    return Paragraph.of(sentences, [*ACTIONS[run.action].citations, NYGAARD_2016, PARK_2025])
