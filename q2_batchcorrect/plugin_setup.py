"""Register the plugin. This runs on every `qiime` command, so it must not load Numba, torch or matplotlib."""

from qiime2.plugin import CitationRecord, Plugin

from q2_batchcorrect.interfaces.qiime import (
    bismark,
    keyed_tables,
    log_ratios,
    methylation,
    table_view,
    transformers,
    types,
)
from q2_batchcorrect.interfaces.qiime.descriptions import description_of
from q2_batchcorrect.interfaces.qiime.examples import examples_for, view_report_example
from q2_batchcorrect.interfaces.qiime.wrappers import register, view_report
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.citations import ANDERSON_2001, MCLAREN_2019, NYGAARD_2016
from q2_batchcorrect.spec.version import __version__

citations = {
    paper: CitationRecord("article", paper.fields) for action in ACTIONS.values() for paper in action.citations
}

plugin = Plugin(
    name="batchcorrect",
    version=__version__,
    website="https://library.qiime2.org",
    package="q2_batchcorrect",
    description="Removes batch effects (sequencing run, plate, study) from feature tables and methylation tables "
    "without inventing biology, and shows whether it worked.",
    short_description="Remove batch effects from feature tables.",
    # The model of bias behind `correct`, and the harm that every default is built to avoid.
    citations=[CitationRecord("article", paper.fields) for paper in (MCLAREN_2019, NYGAARD_2016)],
)

for module in (types, methylation, keyed_tables):
    plugin.register_formats(*module.FORMATS)
    plugin.register_semantic_types(*module.TYPES)
    for semantic_type, directory_format in module.STORED_AS:
        plugin.register_artifact_class(semantic_type, directory_format, description_of(semantic_type))
plugin.register_formats(*bismark.FORMATS)
for module in (transformers, table_view, methylation, bismark, keyed_tables):
    for transformer in module.TRANSFORMERS:
        plugin.register_transformer(transformer)
for action in (*ACTIONS.values(), log_ratios.ACTION):
    register(plugin, action, citations, examples_for(action))

plugin.visualizers.register_function(
    function=view_report,
    inputs={"report": types.SavedReport},
    parameters={},
    input_descriptions={"report": "A folder that holds a report's index.html, imported."},
    name="Show a saved report",
    description="Pipelines such as `correct` use this to return their report. You need it only to bring a report "
    "from Python or the plain command into QIIME 2.",
    citations=[citations[ANDERSON_2001]],
    examples={"view_report": view_report_example},
)
